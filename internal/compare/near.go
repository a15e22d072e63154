package compare

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

// near gives the seeds, and then inputs that differ a little from one. Each seed gets its turn, the nearest inputs first.
func near(seeds [][]any, landmarks []any) (inputs []input) {
	seen := map[string]bool{}
	add := func(arguments []any, seed int) {
		if text := string(ecosystem.JSON(arguments)); !seen[text] && len(inputs) < maxInputs {
			seen[text], inputs = true, append(inputs, input{arguments, seed})
		}
	}
	variants := make([][][]any, len(seeds))
	longest := 0
	for i, arguments := range seeds {
		add(arguments, i)
		variants[i] = slices.Concat(together(arguments), eachAltered(arguments, landmarks))
		longest = max(longest, len(variants[i]))
	}
	for turn := range longest {
		for seed, of := range variants {
			if turn < len(of) {
				add(of[turn], seed)
			}
		}
	}
	return inputs
}

// together alters all numbers and strings at once, which keeps those equal that were.
func together(arguments []any) [][]any {
	moved := slices.Clone(arguments)
	for i, argument := range arguments {
		if n, is := argument.(json.Number); is {
			moved[i] = nearNumbers(n, nil)[0]
		} else if text, is := argument.(string); is {
			moved[i] = text + "x"
		}
	}
	return [][]any{moved}
}

// eachAltered gives copies of a list with one item altered, taking the items in turn.
func eachAltered(list []any, landmarks []any) (copies [][]any) {
	const mostItems = 6
	options := make([][]any, min(len(list), mostItems))
	longest := 0
	for i := range options {
		options[i] = nearValues(list[i], landmarks)
		longest = max(longest, len(options[i]))
	}
	for turn := range min(longest, maxInputs) {
		for i, values := range options {
			if turn < len(values) {
				copies = append(copies, slices.Replace(slices.Clone(list), i, i+1, values[turn]))
			}
		}
	}
	return copies
}

// nearValues gives values of the same type.
func nearValues(value any, landmarks []any) (values []any) {
	switch value := value.(type) {
	case bool:
		return []any{!value}
	case json.Number:
		return nearNumbers(value, landmarks)
	case string:
		return nearStrings(value, landmarks)
	case []any:
		if len(value) == 0 {
			return nil
		}
		reversed := slices.Clone(value)
		slices.Reverse(reversed)
		values = []any{[]any{}, value[1:], value[:len(value)-1], reversed, slices.Concat(value, value[:1]), value[:1]}
		for _, altered := range eachAltered(value, landmarks) {
			values = append(values, altered)
		}
	case map[string]any:
		keys := slices.Sorted(maps.Keys(value))
		var entries []any
		for _, key := range keys {
			without := maps.Clone(value)
			delete(without, key)
			values, entries = append(values, without), append(entries, value[key])
		}
		for _, altered := range eachAltered(entries, landmarks) {
			table := map[string]any{}
			for i, key := range keys {
				table[key] = altered[i]
			}
			values = append(values, table)
		}
	}
	return values
}

func nearNumbers(n json.Number, landmarks []any) (values []any) {
	isWhole := !strings.ContainsAny(string(n), ".eE")
	x, _ := n.Float64() // It was read as a number.
	candidates := []float64{x + 1, x - 1, 0, -x, -1}
	for _, landmark := range landmarks {
		if mark, is := landmark.(json.Number); is {
			at, _ := mark.Float64()
			candidates = append(candidates, at, at+1, at-1)
		}
	}
	for _, c := range append(candidates, 2*x, x/2, 1, x+0.5, 10*x, x+7, 1000) {
		text := strconv.FormatFloat(c+0, 'f', -1, 64)
		whole, _, hasFraction := strings.Cut(text, ".")
		switch {
		case whole == "-0" && (isWhole || !hasFraction), !json.Valid([]byte(text)):
			text = "0"
		case isWhole:
			text = whole
		case !hasFraction:
			text += ".0"
		}
		values = append(values, json.Number(text))
	}
	return values
}

func nearStrings(s string, landmarks []any) (values []any) {
	const digits, letters ecosystem.Pattern = `\d+`, `\pL+`
	runes := []rune(s)
	first := func(p ecosystem.Pattern, with func(string) string) string {
		if at := p.Regexp().FindStringIndex(s); at != nil {
			return s[:at[0]] + with(s[at[0]:at[1]]) + s[at[1]:]
		}
		return s
	}
	oneMore := func(number string) string {
		n, _ := strconv.Atoi(number) // One that is too long becomes another all the same.
		return strconv.Itoa(n%1e9 + 1)
	}
	values = []any{
		first(digits, oneMore), first(letters, func(word string) string { return "b" + word }), "", s + "x", "x",
		string(runes[:max(0, len(runes)-1)]), string(runes[min(1, len(runes)):]), " " + s + " ", strings.ToUpper(s), strings.ToLower(s), "-" + s,
		first(digits, func(string) string { return "0" }), first(digits, func(n string) string { return n + "999" }),
		first(digits, func(string) string { return "x" }), s + s, s + " " + s, s + "é", "?!", " ",
	}
	values = append(values, first(digits, func(n string) string { return "-" + n }), strings.NewReplacer(`"`, `'`, `'`, `"`).Replace(s), strings.ReplaceAll(s, " ", ""))
	for _, landmark := range landmarks {
		switch mark := landmark.(type) {
		case string:
			values = append(values, mark, s+mark, mark+s)
		case json.Number:
			values = append(values, first(digits, func(string) string { return string(mark) }), first(digits, func(string) string { return oneMore(string(mark)) }))
		}
	}
	return values
}
