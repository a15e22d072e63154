package contract

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

const (
	maxLabel = 4096
	maxName  = 64
)

// quote shows a value in a message.
func quote(text string) string { return fmt.Sprintf("%q", safetext.Clip(text, 120)) }

func verbatim(text, _ string) (any, error) { return text, nil }

// prose is text of any number of lines.
func prose() *shape { return scalar("text", verbatim) }

// label is one line of text.
func label() *shape { return scalar("one line of text", parsed(oneLine)) }

func oneLine(text string) (string, error) {
	if len(text) > maxLabel || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("must be one line of at most %d bytes", maxLabel)
	}
	return text, nil
}

func version() *shape {
	return scalar("the number 1", parsed(func(text string) (int, error) {
		if text != "1" && text != "1.0" {
			return 0, fmt.Errorf("this runwarrant reads version 1, not %s", quote(text))
		}
		return 1, nil
	}), "integer", "string")
}

// oneOf is one of a few words, in any letter case and with - for _.
func oneOf(choices ...string) *shape {
	s := scalar(phrase.Or(choices), parsed(func(text string) (string, error) {
		if slices.Contains(choices, fold(text)) {
			return fold(text), nil
		}
		message := fmt.Sprintf("%s is not one of %s", quote(text), phrase.Or(choices))
		if near, isClose := nearest(text, choices); isClose {
			message += fmt.Sprintf("; did you mean %q?", near)
		}
		return "", errors.New(message)
	}), "string")
	s.choices = choices
	return s
}

func boolean() *shape {
	return scalar("true or false", parsed(func(text string) (bool, error) {
		switch fold(text) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("%s is not true or false", quote(text))
	}), "boolean")
}

func pattern() *shape {
	return scalar("a regular expression", func(text, _ string) (any, error) {
		if _, err := regexp.Compile(text); err != nil {
			return nil, fmt.Errorf("%s; patterns are in Go's RE2 syntax", safetext.Clip(err.Error(), 200))
		}
		return text, nil
	})
}

// spelledWith reports whether text is made of ASCII letters, digits and those marks, and is not empty.
func spelledWith(text, marks string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		isSpelling := unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(marks, r)
		return r > unicode.MaxASCII || !isSpelling
	})
}

// identifier judges the name of a service or an MCP server, which becomes part of file, URL and tool names.
func identifier(name string) error {
	if !spelledWith(name, "-_") || len(name) > maxName || strings.Contains(name, "__") {
		return fmt.Errorf("%s cannot be a name; use up to %d letters, digits, - and single _", quote(name), maxName)
	}
	return nil
}

func toolName(name string) error {
	if !spelledWith(name, "-_./:") {
		return fmt.Errorf("%s is not a tool's name; list each tool by its exact name, with no wildcard", quote(name))
	}
	return nil
}

// BundleName judges the name of a bundle, and gives it in lower case.
func BundleName(name string) (string, error) {
	if strings.Contains(name, "@") {
		return "", fmt.Errorf("%s names a revision; give the bundle's name alone", quote(name))
	}
	if !spelledWith(name, "-_.") || len(name) > maxName || !spelledWith(name[:1], "") {
		return "", fmt.Errorf("%s cannot be a bundle's name; use up to %d letters, digits, -, _ and ., starting with a letter or digit", quote(name), maxName)
	}
	return strings.ToLower(name), nil
}
