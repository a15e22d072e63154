package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestEncodedForms(t *testing.T) {
	const secret = `p@ss w/rd+"é<>?~~~0123456789abcdefghijklmnopqrstuvwxyzABCDEFGH`
	r := New(map[string]string{"TOKEN": secret + "\n"})
	quoted, _ := json.Marshal(secret)
	twice, _ := json.Marshal(string(quoted))
	printed := []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), string(quoted), string(twice),
		strings.NewReplacer(`"`, `\"`, "é", `\u00e9`).Replace(secret),
		wrap(base64.StdEncoding.EncodeToString([]byte(secret+"\n")), 76),
	}
	for _, prefix := range []string{"", "u:", "user:", "x"} {
		printed = append(printed, base64.StdEncoding.EncodeToString([]byte(prefix+secret+"!")), base64.RawURLEncoding.EncodeToString([]byte(prefix+secret)))
	}
	for _, text := range printed {
		if got := r.String("a " + text + " z"); !strings.Contains(got, "[redacted:TOKEN]") || len(got) > 35 {
			t.Errorf("%s became %s", text, got)
		}
	}
	if other := strings.Replace(secret, "5", "6", 1); r.String(other) != other {
		t.Errorf("another value was redacted: %s", r.String(other))
	}
}

func TestLinesOfAKey(t *testing.T) {
	const body = "MC4CAQAwBQYDK2VwBCIEIJmadeupmadeupmadeupmadeup"
	r := New(map[string]string{"KEY": "-----BEGIN SOME PRIVATE KEY-----\n" + body + "\n-----END SOME PRIVATE KEY-----"})
	if got := r.String("+-----BEGIN SOME PRIVATE KEY-----\n+" + body); got != "+-----BEGIN SOME PRIVATE KEY-----\n+[redacted:KEY]" {
		t.Errorf("got %q", got)
	}
}

func TestAnySplitGivesTheSameText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringMatching(`[xy]{6,9}`)
		secrets := map[string]string{"A": word.Draw(t, "a"), "B": word.Draw(t, "b")}
		r := New(secrets)
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{secrets["A"], secrets["B"], "x", "y", " "})).Draw(t, "parts"), "")
		var out bytes.Buffer
		w := r.Writer(&out)
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "n")
			_, _ = io.WriteString(w, rest[:n])
			rest = rest[n:]
		}
		_ = w.Close()
		if got := out.String(); got != r.String(text) || strings.Contains(got, secrets["A"]) || strings.Contains(got, secrets["B"]) {
			t.Fatalf("%q gave %q in pieces and %q whole", text, got, r.String(text))
		}
	})
}

func TestOverlappingSecretsLeaveNoPiece(t *testing.T) {
	r := New(map[string]string{"A": "abcdefgh", "B": "efghijkl"})
	if got := r.String("<abcdefghijkl>"); got != "<[redacted:A]>" {
		t.Errorf("got %q", got)
	}
	names, err := r.Find(iotest.OneByteReader(strings.NewReader("<abcdefghijkl>")))
	if !slices.Equal(names, []string{"A", "B"}) || err != nil {
		t.Errorf("Find = %v, %v", names, err)
	}
}

func TestHoldsBackOnlyWhatCouldBeASecret(t *testing.T) {
	var out bytes.Buffer
	w := New(map[string]string{"A": "sk-live-123"}).Writer(&out)
	for _, step := range [][2]string{{"prompt> ", "prompt> "}, {"key sk-li", "prompt> key "}, {"st\n", "prompt> key sk-list\n"}} {
		if _, _ = io.WriteString(w, step[0]); out.String() != step[1] {
			t.Errorf("after %q: %q, want %q", step[0], out.String(), step[1])
		}
	}
}

func TestJSONStaysValid(t *testing.T) {
	r := New(map[string]string{"PIN": "123456", "WORD": "nsecret"})
	got := r.JSON([]byte(`{"n": 123456, "s": "pin \"123456\"", "t": "a\nsecret"}`))
	if want := `{"n": 123456, "s": "pin \"[redacted:PIN]\"", "t": "a\nsecret"}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNothingToRedact(t *testing.T) {
	r := New(map[string]string{"EMPTY": "", "SHORT": "1"})
	var out bytes.Buffer
	_, _ = io.WriteString(r.Writer(&out), "1 text")
	if r != nil || out.String() != "1 text" || r.String("1 text") != "1 text" {
		t.Errorf("redactor %v wrote %q", r, out.String())
	}
}

func BenchmarkWriter(b *testing.B) {
	w := New(map[string]string{"KEY": "sk-ant-api03-" + strings.Repeat("Ab3_x", 19)}).Writer(io.Discard)
	text := bytes.Repeat([]byte(`{"type":"assistant","text":"The tests pass in 1.25 s, see src/main.go"}`+"\n"), 450)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, _ = w.Write(text)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`a"b\c<d`, `before a"b\c<d after`)
	f.Fuzz(func(t *testing.T, secret, text string) {
		r := New(map[string]string{"A": secret})
		data, _ := json.Marshal([]string{text})
		var want, got []string
		_ = json.Unmarshal(data, &want)
		if err := json.Unmarshal(r.JSON(data), &got); err != nil || got[0] != r.String(want[0]) {
			t.Errorf("%s without %q is %q, %v", data, secret, got, err)
		}
	})
}
