package secretfile

import (
	"slices"
	"strings"
	"unicode"

	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// literal is a value that was typed, where a variable, a command's output or a path would be harmless.
const literal = `[^\s"'$` + "`" + `(){}\[\]<>/~%*\\-][^\s"'$` + "`" + `()]{3,}`

// readsPassword is how a command is told to take a password from its standard input.
const readsPassword = `(?:--(?:password|token)-stdin|--with-(?:token|api-key)|--passphrase-fd|\bsudo -\w*S\b)`

var (
	// assigned matches NAME=value in a shell's manner, and name = "value" in that of other languages.
	assigned = textmatch.Pattern(`(?:^|[\s;(])(?:([A-Za-z_]\w*)=(?:"?\$\{\w+:?-)?|(?:set(?:env)? (?:-\w+ )*|["']?\$\{)([A-Z_]\w*)(?: |:?[=-]))["']?(` + literal + `)["'}]*(?:$|[\s;])` +
		`|([A-Za-z_][\w-]*)["'\]}]* *(?:=>|:=|[=:,]) *["'](` + literal + `)["']`)
	// passed matches a credential on a command line, in a header or in an address.
	passed = textmatch.Pattern(`(?i)(?:(?:\bbearer|authorization: *\w+|-(?:token|key|secret|auth):|cookie: *\w+=) +` +
		`|--[\w-]*(?:token|secret|password|passwd|pass|api-?key)[= ]|sshpass -p *|(?:login|redis-cli)\b.* -[pa] +|\b(?:mysql|mariadb)\w*\b.* -p` +
		`|\bcurl\b.*\s(?:-u|--user) *["']?[\w.@-]+:|://[^/\s:@]*:|[?&](?:\w*(?:token|key|secret|password)|sig)=)["']?(` + literal + `)|PRIVATE KEY-----`)
	// fed matches a password that is typed into a program's standard input.
	fed = textmatch.Pattern(`\b(?:echo|printf) +(?:-n +|["']?%s(?:\\n)?["']? +)?["']?` + literal + `["']? *\|.*` + readsPassword +
		`|` + readsPassword + `.*<<< *["']?` + literal)
	// issued matches the forms in which well-known services issue tokens.
	issued = textmatch.Pattern(`\b(?:gh[pousr]_|github_pat_|glpat-|xox[abps]-|[sr]k[-_](?:ant-|proj-|live_|test_)|npm_[A-Z\d]|hf_|AKIA|AIza|eyJ)[\w-]{12,}`)
)

// InScript reports whether a script or a file of settings has a credential typed into it, in a comment too.
// It is meant for a person's own files, where a false alarm costs less than a miss.
func InScript(text []byte) bool {
	for line := range strings.Lines(string(text)) {
		if hasGeneratedWord(line) || mayHoldOne(line) && holdsOne(strings.TrimSpace(line)) {
			return true
		}
	}
	return false
}

// mayHoldOne spares most lines the patterns.
func mayHoldOne(line string) bool {
	return strings.ContainsAny(line, "=:-_,") && textmatch.ContainsAny(strings.ToLower(line),
		"token", "secret", "pass", "pw", "key", "auth", "cred", "pat", "bearer", "cookie", "sig=", "@", "sudo", "-p", "-u", "-a", "gh", "xox", "k-", "k_", "npm_", "hf_", "akia", "aiza", "eyj")
}

func holdsOne(line string) bool {
	for _, match := range assigned().FindAllStringSubmatch(line, -1) {
		if name, value := match[1]+match[2]+match[4], match[3]+match[5]; namesCredential(name) && !isKeyword(name, value) {
			return true
		}
	}
	if issued().MatchString(line) || fed().MatchString(line) {
		return true
	}
	// In a comment or a usage message, a plain word is prose: "--token TOKEN".
	isForReading := textmatch.HasAnyPrefix(line, "#", "echo", "printf", "-")
	return slices.ContainsFunc(passed().FindAllStringSubmatch(line, -1), func(match []string) bool {
		isWord := match[1] != "" && !strings.Contains(match[1], "@") && isPlainWord(match[1])
		return !isForReading || !isWord
	})
}

// namesCredential goes by a name's last word, so that TOKEN_FILE and PASS_COUNT are none.
func namesCredential(name string) bool {
	name = strings.ToLower(strings.TrimRight(name, "0123456789_"))
	words := strings.FieldsFunc(name, isSeparator)
	if len(words) == 0 || name == "pwd" || name == "oldpwd" {
		return false
	}
	last := words[len(words)-1]
	return slices.Contains([]string{"pat", "pw", "pwd", "auth", "creds"}, last) || slices.ContainsFunc(
		[]string{"token", "secret", "password", "passwd", "pass", "passphrase", "key", "credential", "credentials"},
		func(word string) bool { return strings.HasSuffix(last, word) && last != "bypass" })
}

// isKeyword tells an argument or a switch, such as key=len or use_auth=true, from a credential.
func isKeyword(name, value string) bool {
	vague := slices.Contains([]string{"key", "token", "auth", "pass", "pat"}, name) || strings.HasSuffix(name, "_key") && !strings.Contains(name, "api")
	return slices.Contains([]string{"true", "false", "none", "null"}, strings.ToLower(strings.TrimRight(value, ",)"))) || vague && isPlainWord(value)
}

func isPlainWord(text string) bool { return !strings.ContainsAny(text, "0123456789") }

// hasGeneratedWord finds a long mix of letters and digits that is no part of a path, and no checksum.
func hasGeneratedWord(line string) bool {
	const long = 20
	isBreak := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsSeq(line) {
		if len(word) < long || strings.Contains(word, "/") && !strings.Contains(word, "://") {
			continue
		}
		for run := range strings.FieldsFuncSeq(word, isBreak) {
			digits := len(run) - len(strings.Map(dropDigit, run))
			if len(run) >= long && digits >= 3 && digits < len(run) {
				return !textmatch.ContainsAny(strings.ToLower(line), "sha", "sum", "hash", "digest", "commit", "revision", "md5", "0123456789")
			}
		}
	}
	return false
}

func dropDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return -1
	}
	return r
}
