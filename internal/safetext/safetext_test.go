package safetext

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		"plain, naïve 日本語 👨‍👩‍👧":         "plain, naïve 日本語 👨‍👩‍👧",
		`std::vector::new [::1]:80 C:\x`: `std::vector::new [::1]:80 C:\x`,
		"\x1b[2Jaccepted\r\n":            `\x1b[2Jaccepted\r\n`,
		"a\u202eb\u2066c\u009bd\u2028":   `a\u202eb\u2066c\u009bd\u2028`,
		"tag\U000e0041 \xff\x7f":         `tag\U000e0041 \xff\x7f`,
		"  ::error file=a::b":            `  :\:error file=a::b`,
		"x\n::stop-commands::t":          `x\n:\:stop-commands::t`,
		"a ##[group] ##vso[task.x]":      `a ##\[group] ##vso\[task.x]`,
	} {
		if got := Line(in); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestBlockKeepsLayout(t *testing.T) {
	if got, want := Block("a\r\n\tb\rc\n::warning::d"), "a\n\tb\\rc\n:\\:warning::d"; got != want {
		t.Errorf("Block = %q, want %q", got, want)
	}
}

func FuzzInert(f *testing.F) {
	f.Add("\x1b]8;;x\x07 ::error::a\n\t::B ##[x \xc3\u202e")
	f.Add("0:A")
	f.Fuzz(func(t *testing.T, s string) {
		got := Line(s)
		if !utf8.ValidString(got) || strings.ContainsFunc(got, invisible) || strings.Contains(got, "##[") || Line(got) != got {
			t.Errorf("Line(%q) = %q", s, got)
		}
		for line := range strings.Lines(Block(s)) {
			if startsWorkflowCommand(strings.TrimSpace(line)) {
				t.Errorf("Block(%q) has the command %q", s, line)
			}
		}
	})
}

func TestPathSurvivesJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := string(rapid.SliceOf(rapid.SampledFrom([]byte("\"\\xf\n/a\xff\xc3\xa9"))).Draw(t, "name"))
		data, _ := json.Marshal(Path(raw))
		var spelled string
		if err := json.Unmarshal(data, &spelled); err != nil {
			t.Fatal(err)
		}
		if back, err := ParsePath(spelled); back != raw || err != nil {
			t.Fatalf("%q came back as %q, %v", raw, back, err)
		}
	})
	if name := "dir/é\nb c"; Path(name) != name {
		t.Errorf("Path(%q) = %q, want it unchanged", name, Path(name))
	}
}

func TestClip(t *testing.T) {
	if got := Clip("ééééé", 8); got != "éé…" {
		t.Errorf("Clip = %q", got)
	}
	if got := Clip("short", 5); got != "short" {
		t.Errorf("Clip = %q", got)
	}
}

func TestDecode(t *testing.T) {
	const text = "task: é\r\n"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\ufeff" + text, little, big} {
		if got, err := Decode([]byte(saved)); string(got) != text || err != nil {
			t.Errorf("Decode(%q) = %q, %v", saved, got, err)
		}
	}
	if got, err := Decode([]byte("\xff\xfe\x00\x00a\x00\x00\x00")); string(got) != "a" || err != nil {
		t.Errorf("UTF-32 gave %q, %v", got, err)
	}
	for saved, cause := range map[string]string{"a\ncaf\xe9": "line 2", "a\x00b\x00": "UTF-16"} {
		if _, err := Decode([]byte(saved)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("Decode(%q) = %v, want %s named", saved, err, cause)
		}
	}
}
