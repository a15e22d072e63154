package agent

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/runwarrant/runwarrant/internal/safetext"
)

// answerPointer is where a contract's schema lies within ours.
const answerPointer = "#/properties/answer"

// embedded returns a contract's schema in a form that can stand at answerPointer.
//
// Claude Code refuses a keyword that draft 7 lacks, and the model's API wants
// draft 2020-12, so only what both read alike is kept. The result accepts all
// that the original does, and the verifier applies the original. If it accepts
// more, its description gives the model the original.
func embedded(schema []byte) (object, error) {
	schema, err := safetext.Decode(schema)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(schema))
	decoder.UseNumber()
	var root any
	if err := decoder.Decode(&root); err != nil {
		return nil, err
	}
	var e embedding
	e.root, _ = root.(object)
	if e.root == nil {
		return object{}, nil
	}
	e.id, _ = e.root["$id"].(string)
	delete(e.root, "$id")
	kept := e.loosen(e.root).(object)
	if e.loosened {
		kept["description"] = "It must fit this JSON Schema: " + string(schema)
	}
	return kept, nil
}

type embedding struct {
	root     object
	id       string
	loosened bool
}

// loosen leaves out keywords such as not and if, so that leaving out any other can only admit more.
func (e *embedding) loosen(node any) any {
	schema, ok := node.(object)
	if !ok {
		return node
	}
	kept := object{}
	if schema["$id"] != nil { // its references have another base
		e.loosened = true
		return kept
	}
	for key, value := range schema {
		named, _ := value.(object)
		listed, isList := value.([]any)
		holdsDefinitions := key == "$defs" || key == "definitions"
		canBecomeAnyOf := key == "oneOf" && schema["anyOf"] == nil
		holdsBranches := key == "allOf" || key == "anyOf" || canBecomeAnyOf
		switch {
		case key == "$schema" || key == "$comment":
		case key == "title" || key == "description":
			kept[key] = value
		case key == "$ref" && e.rebased(value) != "":
			kept[key] = e.rebased(value)
		case holdsDefinitions || key == "properties" && schema["$ref"] == nil:
			members := object{}
			for name, member := range named {
				members[name] = e.loosen(member)
			}
			kept[key] = members
		case schema["$ref"] != nil: // draft 7 ignores what stands beside a reference
			e.loosened = true
		case isPlainKeyword(key):
			kept[key] = value
		case key == "items" && !isList && schema["prefixItems"] == nil, key == "additionalProperties" && schema["patternProperties"] == nil:
			kept[key] = e.loosen(value)
		case holdsBranches:
			members := make([]any, len(listed))
			for i, member := range listed {
				members[i] = e.loosen(member)
			}
			kept[strings.Replace(key, "one", "any", 1)] = members
			e.loosened = e.loosened || key == "oneOf"
		default:
			e.loosened = true
		}
	}
	return kept
}

// isPlainKeyword says whether a keyword holds no schema and means the same everywhere.
// pattern is not one: the dialects of regular expressions differ.
func isPlainKeyword(key string) bool {
	switch key {
	case "type", "enum", "const", "required", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
		"minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties":
		return true
	}
	return false
}

// rebased gives a reference to the schema itself or to one of its definitions,
// as seen from our schema's root. Any other gives "".
func (e *embedding) rebased(ref any) string {
	text, _ := ref.(string)
	address, pointer, _ := strings.Cut(text, "#")
	if address != "" && address != strings.TrimSuffix(e.id, "#") {
		return ""
	}
	for _, key := range []string{"$defs", "definitions"} {
		definitions, _ := e.root[key].(object)
		if name, ok := strings.CutPrefix(pointer, "/"+key+"/"); pointer == "" || ok && definitions[name] != nil {
			return answerPointer + pointer
		}
	}
	return ""
}
