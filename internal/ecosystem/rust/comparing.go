package rust

import (
	_ "embed" // for the driver
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/syntax"
)

//go:embed driver/compare.rs.txt
var compareDriver string

func comparing() *ecosystem.Comparing {
	const macro ecosystem.Pattern = `\b(assert\w*)!|\bvec!`
	return &ecosystem.Comparing{
		Callable: func(f *syntax.Node) bool {
			const plain ecosystem.Pattern = `^&?(\[|Vec<)?&?(str|String|bool|[iu](8|16|32|64|128|size)|f32|f64)[\]>]?$`
			const qualified ecosystem.Pattern = `\b(async|unsafe)\b`
			isFree := f.Is("function_item") && f.Up().Up() == nil
			isOrdinary := f.Child("type_parameters") == nil && !qualified.In(f.OfKind("function_modifiers").Text())
			if !isFree || !isOrdinary {
				return false
			}
			return f.Child("return_type") != nil && !slices.ContainsFunc(parameterTypes(f), func(t string) bool { return !plain.In(t) })
		},
		Lists: []string{"array_expression"},
		Unwrap: func(n *syntax.Node) *syntax.Node {
			switch function := n.Child("function"); {
			case n.Is("reference_expression"):
				return n.Child("value")
			case function.Text() == "String::from":
				return n.Child("arguments").Part(0)
			case ecosystem.OneOf(function.Child("field").Text(), "to_string to_owned into to_vec"):
				return function.Child("value")
			}
			return nil
		},
		PlainCalls: func(source string) string { return macro.Regexp().ReplaceAllString(source, "$1") },
		TestSigns:  "RUST_TEST_THREADS=1 NEXTEST=1",
		Driver:     driver,
	}
}

func parameterTypes(function *syntax.Node) (types []string) {
	for _, p := range function.Child("parameters").Parts() {
		types = append(types, p.Child("type").Text())
	}
	return types
}

// driver adds a test to each file, since only that can reach its private functions.
func driver(targets []ecosystem.Target) ecosystem.Driver {
	calls, sources, crates := map[string]string{}, map[string]string{}, map[string]bool{}
	for _, t := range targets {
		calls[t.File], sources[t.File] = calls[t.File]+callsOf(t), t.Function.Source
		crate, _, _ := strings.Cut("/"+path.Dir(t.File)+"/", "/src/")
		crates["."+crate] = true
	}
	d := ecosystem.Driver{Files: map[string][]byte{}, Build: ":", Run: ":"}
	for file, source := range sources {
		d.Files[file] = []byte(source + strings.Replace(compareDriver, "CALLS", calls[file], 1))
	}
	for _, crate := range slices.Sorted(maps.Keys(crates)) {
		d.Run += "\n(cd " + ecosystem.ShellWord(crate) + ` && cargo test --offline --quiet $([ -f src/lib.rs ] && echo --lib || echo --bins) runwarrant_compare -- --nocapture)`
	}
	return d
}

func callsOf(t ecosystem.Target) string {
	types := parameterTypes(t.Function)
	var inputs, held, arguments strings.Builder
	for i, typeName := range types {
		if isBorrowed := typeName[0] == '&'; isBorrowed {
			arguments.WriteString("&")
		}
		fmt.Fprintf(&arguments, "input.%d, ", i)
		held.WriteString(ownedType(typeName) + ", ")
	}
	for index, input := range t.Inputs {
		literals, fit := "", len(input) == len(types)
		for i := 0; fit && i < len(input); i++ {
			text := literal(ownedType(types[i]), input[i])
			literals, fit = literals+text+", ", text != ""
		}
		if fit {
			fmt.Fprintf(&inputs, "(%d, (%s)), ", index, literals)
		}
	}
	return fmt.Sprintf("compare::<(%s)>(%d, vec![%s], |input| (&Result_(&super::%s(%s))).show());\n", &held, t.ID, &inputs, t.Name, &arguments)
}

// ownedType gives the type in which the driver holds an argument.
func ownedType(typeName string) string {
	switch typeName = strings.TrimPrefix(typeName, "&"); {
	case typeName == "str":
		return "String"
	case typeName[0] == '[':
		return "Vec<" + strings.Trim(typeName, "[]") + ">"
	}
	return typeName
}

// literal writes a value of a type, or nothing if it is not one.
func literal(typeName string, value any) string {
	switch value := value.(type) {
	case bool:
		if typeName == "bool" {
			return strconv.FormatBool(value)
		}
	case string:
		var text strings.Builder
		for _, r := range value {
			fmt.Fprintf(&text, `\u{%x}`, r)
		}
		return map[string]string{"&str": `"` + text.String() + `"`, "String": `String::from("` + text.String() + `")`}[typeName]
	case json.Number:
		if fits(typeName, string(value)) {
			return string(value) + typeName
		}
	case []any:
		inner, isList := strings.CutPrefix(strings.TrimSuffix(typeName, ">"), "Vec<")
		var items []string
		for _, item := range value {
			items = append(items, literal(inner, item))
		}
		if isList && !slices.Contains(items, "") {
			return "vec![" + strings.Join(items, ", ") + "]"
		}
	}
	return ""
}

func fits(typeName, number string) bool {
	bits, err := strconv.Atoi(strings.Replace(typeName[1:], "size", "64", 1))
	switch {
	case err != nil:
	case typeName[0] == 'f':
		_, err = strconv.ParseFloat(number, bits)
	case typeName[0] == 'u':
		_, err = strconv.ParseUint(number, 10, min(bits, 64))
	default:
		_, err = strconv.ParseInt(number, 10, min(bits, 64))
	}
	return err == nil
}
