package contract

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	// maxSchemaDepth bounds the nesting of a user's JSON Schema.
	maxSchemaDepth = 64
	// maxApplied bounds the subschemas that judge one value, which references can multiply.
	maxApplied = 100_000
)

// schema compiles the file as a JSON Schema. Nothing that it refers to is fetched.
func (f *File) schema() (*jsonschema.Resolved, error) {
	root, err := decodeJSON([]byte(f.Content))
	if err != nil {
		return nil, err
	}
	graph := schemaGraph{objects: map[string]map[string]any{}, named: map[string][]string{}, applied: map[string]int{}}
	if err := graph.check(root); err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(f.Content), &schema); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	if schema.Schema, err = knownDraft(schema.Schema); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	return resolved, nil
}

// knownDraft spells a $schema as the validator wants it.
func knownDraft(draft string) (string, error) {
	switch {
	case draft == "":
		return "", nil
	case strings.Contains(draft, "/draft-07/"), strings.Contains(draft, "/draft-06/"):
		return "http://json-schema.org/draft-07/schema#", nil
	case strings.Contains(draft, "/draft/2020-12/"):
		return draft2020, nil
	}
	return "", fmt.Errorf("$schema %s is not supported; use draft-07 or 2020-12", quote(draft))
}

// schemaGraph finds a $ref that leads back to itself without entering the
// value, on which the validator would recurse until the stack is gone.
type schemaGraph struct {
	// objects are all of the document's objects by JSON pointer; named are the pointers by $anchor or $id.
	objects map[string]map[string]any
	named   map[string][]string
	// applied is the count for each object, and is over the limit while that one is being followed.
	applied map[string]int
}

func (g *schemaGraph) check(root any) error {
	if !g.index(root, "", 0) {
		return fmt.Errorf("is nested more than %d deep", maxSchemaDepth)
	}
	for _, pointer := range slices.Sorted(maps.Keys(g.objects)) {
		if g.count(pointer) > maxApplied {
			return fmt.Errorf("has a $ref that leads back to itself, or to more than %d subschemas, from #%s", maxApplied, pointer)
		}
	}
	return nil
}

func child(pointer, name string) string {
	return pointer + "/" + strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1")
}

func (g *schemaGraph) index(value any, pointer string, depth int) bool {
	ok := depth <= maxSchemaDepth
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			ok = ok && g.index(item, child(pointer, strconv.Itoa(i)), depth+1)
		}
	case map[string]any:
		g.objects[pointer] = value
		for name, item := range value {
			namesTheObject := name == "$anchor" || name == "$dynamicAnchor" || name == "$id"
			if text, isText := item.(string); isText && namesTheObject {
				text = strings.TrimPrefix(text, "#")
				g.named[text] = append(g.named[text], pointer)
			}
			ok = ok && g.index(item, child(pointer, name), depth+1)
		}
	}
	return ok
}

// count says how many subschemas the one at pointer applies to one value, up to just past the limit.
func (g *schemaGraph) count(pointer string) int {
	if count, seen := g.applied[pointer]; seen {
		return count
	}
	g.applied[pointer] = maxApplied + 1
	count := 1
	for _, next := range g.sameValue(pointer) {
		count = min(count+g.count(next), maxApplied+1)
	}
	g.applied[pointer] = count
	return count
}

// sameValue lists the schemas that the one at pointer applies to the very value that it judges.
func (g *schemaGraph) sameValue(pointer string) (next []string) {
	for name, value := range g.objects[pointer] {
		switch name {
		case "$ref", "$dynamicRef":
			if ref, ok := value.(string); ok {
				next = append(next, g.targets(ref)...)
			}
		case "not", "if", "then", "else":
			next = append(next, child(pointer, name))
		case "allOf", "anyOf", "oneOf":
			items, _ := value.([]any)
			for i := range items {
				next = append(next, child(child(pointer, name), strconv.Itoa(i)))
			}
		case "dependentSchemas", "dependencies":
			for property := range g.objects[child(pointer, name)] {
				next = append(next, child(child(pointer, name), property))
			}
		}
	}
	return next
}

func (g *schemaGraph) targets(ref string) (pointers []string) {
	resource, fragment, _ := strings.Cut(ref, "#")
	fragment, _ = url.PathUnescape(fragment)
	switch {
	case fragment != "" && fragment[0] != '/':
		return g.named[fragment]
	case resource == "":
		return []string{fragment}
	}
	for _, base := range g.named[resource] {
		pointers = append(pointers, base+fragment)
	}
	return pointers
}
