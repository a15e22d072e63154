package contract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/dial"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/phrase"
)

// isRegistry reports whether a network entry means wherever the caller's own package tool looks.
func isRegistry(entry string) bool {
	_, is := all.Ecosystems().Registry(entry)
	return is
}

func registryNames() (names []string) {
	for _, r := range all.Ecosystems().Registries() {
		names = append(names, r.Name)
	}
	return names
}

// isForward reports whether a network entry forwards a port of this machine.
func isForward(entry string) bool {
	rule, err := dial.ParseRule(entry)
	return err == nil && rule.Host == dial.Localhost
}

// Allows reports whether a network list reaches all that the entry does.
func Allows(list []string, entry string) bool {
	return covers(list, entry, func(outer, inner int) bool {
		isWebPort := inner == 80 || inner == 443
		return outer == inner || outer == 0 && isWebPort
	})
}

// Trusts reports whether what comes from a network entry is trusted input:
// it is this machine, or trusted_hosts names it, with that port or with none.
func (r Risk) Trusts(entry string) bool {
	return isForward(entry) || covers(r.TrustedHosts, entry, func(outer, inner int) bool {
		isImpliedHTTPS := outer == 443 && inner == 0
		return outer == inner || outer == 0 || isImpliedHTTPS
	})
}

func covers(list []string, entry string, port func(outer, inner int) bool) bool {
	if slices.Contains(list, entry) {
		return true
	}
	inner, err := dial.ParseRule(entry)
	if err != nil || isRegistry(entry) {
		return false
	}
	return slices.ContainsFunc(list, func(text string) bool {
		outer, err := dial.ParseRule(text)
		if err != nil || isRegistry(text) {
			return false
		}
		isSameName := outer.Host == inner.Host && outer.Wildcard == inner.Wildcard
		isUnderWildcard := outer.Wildcard && strings.HasSuffix(inner.Host, "."+outer.Host)
		return (isSameName || isUnderWildcard) && port(outer.Port, inner.Port)
	})
}

// hosts is a list of network entries, or the word none.
func hosts(entry func(string) (string, error)) *shape {
	s := words(scalar("a host", parsed(entry), "string"))
	split := s.split
	s.split = func(text string) []string {
		if isNone(fold(text)) {
			return nil
		}
		return split(text)
	}
	return s
}

func isNone(word string) bool {
	return slices.Contains([]string{"none", "false", "off", "no"}, word)
}

// networkEntry refuses the words that are legal host names but never meant as such.
func networkEntry(text string) (string, error) {
	entry := strings.ToLower(text)
	switch entry {
	case "*", "all", "any", "true", "yes", "on":
		return "", fmt.Errorf("%s cannot open the whole network; list each host", quote(text))
	}
	if slices.ContainsFunc(all.Ecosystems(), func(e *ecosystem.Ecosystem) bool { return slices.Contains(e.Tools.NotRegistries, entry) }) {
		return "", fmt.Errorf("%s is not a host; the registries known by name are %s, and others need their host names", quote(text), phrase.And(registryNames()))
	}
	if isNone(entry) {
		return "", fmt.Errorf("%s is not a host; write [] for no network", quote(text))
	}
	if _, err := dial.ParseRule(entry); err != nil {
		return "", err
	}
	return entry, nil
}

func trustedEntry(text string) (string, error) {
	if fold(text) == dial.Localhost {
		return dial.Localhost, nil
	}
	return networkEntry(text)
}
