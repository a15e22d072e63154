package manifest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/textmatch"
)

var (
	bound    = textmatch.Pattern(`^\s*(===?|~=|!=|[<>]=?|[=^~])?\s*v?([\w.*+-]+)\s*,?`)
	hyphened = textmatch.Pattern(`(\S+)\s+-\s+(\S+)`)
)

// Satisfies reports whether an installed version lies in a range as npm, pip or
// Poetry writes one. A range that it does not understand, such as an address or
// a tag, is not satisfied.
func Satisfies(version, versions string) bool {
	for alternative := range strings.SplitSeq(versions, "||") {
		rest, holds := strings.TrimSpace(hyphened().ReplaceAllString(alternative, ">=$1 <=$2")), true
		for holds && rest != "" {
			m := bound().FindStringSubmatch(rest)
			if holds = m != nil && meets(version, m[1], m[2]); holds {
				rest = strings.TrimSpace(rest[len(m[0]):])
			}
		}
		if holds {
			return true
		}
	}
	return false
}

func meets(version, op, limit string) bool {
	version, _, _ = strings.Cut(version, "+")
	have, haveRest := numbers(version)
	want, wantRest := numbers(limit)
	wild := wantRest != "" && strings.Trim(wantRest, ".*xX") == ""
	if haveRest != "" || wantRest != "" && !wild {
		// Pre-releases are ordered differently by each ecosystem.
		if version == limit {
			return op != "!=" && op != "<" && op != ">"
		}
		if len(want) == 0 || compare(have, want) == 0 {
			return op == "!="
		}
	}
	same := func(n int) bool { return compare(have[:min(n, len(have))], want[:min(n, len(want))]) == 0 }
	order := compare(have, want)
	switch op {
	case "", "=":
		return same(len(want))
	case "==", "===":
		return order == 0 || wild && same(len(want))
	case "!=":
		return order != 0 && (!wild || !same(len(want)))
	case ">=":
		return order >= 0
	case ">":
		return order > 0
	case "<=":
		return order <= 0
	case "<":
		return order < 0
	case "~":
		return order >= 0 && same(min(2, len(want)))
	case "~=":
		return order >= 0 && same(max(len(want)-1, 0))
	default: // ^ keeps all up to the first part that is not zero
		first := slices.IndexFunc(want, func(n int) bool { return n != 0 })
		if first < 0 {
			first = len(want) - 1
		}
		return order >= 0 && same(first+1)
	}
}

// numbers splits 1.2.3rc1 into 1, 2, 3 and rc1.
func numbers(version string) (parts []int, rest string) {
	for rest = version; ; {
		next := strings.TrimPrefix(rest, ".")
		digits := next[:len(next)-len(strings.TrimLeft(next, "0123456789"))]
		n, err := strconv.Atoi(digits)
		if err != nil {
			return parts, rest
		}
		parts, rest = append(parts, n), next[len(digits):]
	}
}

func compare(a, b []int) int {
	size := max(len(a), len(b))
	pad := func(parts []int) []int { return slices.Concat(parts, make([]int, size-len(parts))) }
	return slices.Compare(pad(a), pad(b))
}
