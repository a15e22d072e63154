package claude

import (
	"slices"
	"strings"
)

// suggest gives a rule that would allow the command: its program and subcommand.
func (p policy) suggest(c command) string {
	if len(c.words) == 0 {
		return rule{"Bash", c.written}.String()
	}
	words := c.words[:1]
	if len(c.words) > 1 && slices.Contains(p.withSubcommands, words[0]) {
		words = c.words[:2]
	}
	return rule{"Bash", strings.Join(words, " ") + " *"}.String()
}
