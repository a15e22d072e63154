// Package redact replaces known secrets, and their usual encodings, with
// "[redacted:NAME]". It catches accidents. A program that wants to can always
// disguise a secret, so keeping secrets out of the sandbox is the real guard.
//
// Each secret is spelled out in advance in every encoding (forms.go), as are those of its parts that are secret
// by themselves (parts.go). A stream holds back what may be the start of one, so a secret is found across
// writes. Prints are salted hashes, by which a later process finds a secret whose value it does not have.
package redact

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// MinLength is the length of the shortest value that is redacted. A shorter
// one occurs in ordinary text, and blanking it there would give it away.
const MinLength = 6

// Redactor knows a set of secrets. It is safe for concurrent use, and a nil Redactor does nothing.
type Redactor struct {
	known atomic.Pointer[[]needle]
}

// needle is one spelling of the named secret.
type needle struct {
	text []byte
	name string
}

// New takes secrets by name. It returns nil if there is nothing to redact.
func New(secrets map[string]string) *Redactor {
	r := &Redactor{}
	if r.Learn(secrets); len(r.needles()) == 0 {
		return nil
	}
	return r
}

// Learn adds secrets, for all who already hold the Redactor. The zero Redactor knows none.
func (r *Redactor) Learn(secrets map[string]string) {
	needles := slices.Clone(r.needles())
	seen := map[string]bool{}
	for _, n := range needles {
		seen[string(n.text)] = true
	}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		for _, value := range append([]string{secrets[name]}, Parts(secrets[name])...) {
			for _, form := range forms(value) {
				if len(form) >= MinLength && !seen[form] {
					seen[form] = true
					needles = append(needles, needle{[]byte(form), name})
				}
			}
		}
	}
	r.known.Store(&needles)
}

func (r *Redactor) needles() []needle {
	if known := r.known.Load(); known != nil {
		return *known
	}
	return nil
}

// Mark is what stands in place of the named secret.
func Mark(name string) string { return "[redacted:" + name + "]" }

// String returns s without the secrets.
func (r *Redactor) String(s string) string {
	if r == nil || len(s) < MinLength {
		return s
	}
	var out strings.Builder
	whole := stream{redactor: r, out: &out, pending: []byte(s)}
	_ = whole.Close() // A Builder does not fail.
	return out.String()
}

// JSON redacts the strings of a valid JSON text and nothing else, so that it stays valid.
func (r *Redactor) JSON(data []byte) []byte {
	if r == nil || len(r.Matches(data)) == 0 {
		return data
	}
	var out []byte
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return append(out, data...)
		}
		end := start + 1
		for ; end < len(data)-1 && data[end] != '"'; end++ {
			if data[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(data))
		literal := data[start:end]
		var text string
		if json.Unmarshal(literal, &text) == nil {
			if clean := r.String(text); clean != text {
				literal, _ = json.Marshal(clean) // Every string has an encoding.
			}
		}
		out = append(append(out, data[:start]...), literal...)
		data = data[end:]
	}
}

// Find reads in to its end and returns the names of the secrets in it, sorted.
func (r *Redactor) Find(in io.Reader) ([]string, error) {
	if r == nil {
		return nil, nil
	}
	return r.Copy(io.Discard, in)
}

// Copy writes in to out without the secrets, and returns their names, sorted.
func (r *Redactor) Copy(out io.Writer, in io.Reader) ([]string, error) {
	if r == nil {
		_, err := io.Copy(out, in)
		return nil, err
	}
	s := &stream{redactor: r, out: out, found: map[string]bool{}}
	if _, err := io.Copy(s, in); err != nil {
		return nil, err
	}
	err := s.Close()
	return slices.Sorted(maps.Keys(s.found)), err
}

// Match is a place where the named secret stands.
type Match struct {
	Start, End int
	Name       string
}

// Matches lists every occurrence, overlapping ones too: by start, the longest first.
func (r *Redactor) Matches(data []byte) []Match {
	var found []Match
	for _, n := range r.needles() {
		for from := 0; ; from++ {
			i := bytes.Index(data[from:], n.text)
			if i < 0 {
				break
			}
			from += i
			found = append(found, Match{from, from + len(n.text), n.name})
		}
	}
	slices.SortFunc(found, func(a, b Match) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	return found
}
