package contract

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxExpanded bounds a contract with its aliases spelled out, counting nodeCost for each value.
	maxExpanded = 4 << 20
	nodeCost    = 64
	// maxItems bounds a list or a set of named entries, since some are compared each with each.
	maxItems = 1000
	// maxMergeDepth bounds mappings merged into one another with <<.
	maxMergeDepth = 16
)

// decoder fills a Contract from a YAML tree, as the description says.
type decoder struct {
	*document
	dir      string
	origins  map[string]string
	expanded int
}

type pair struct{ name, value *yaml.Node }

func (d *decoder) errorf(n *yaml.Node, at, format string, args ...any) error {
	return &Error{Place: d.place(n.Line), Key: at, Message: fmt.Sprintf(format, args...)}
}

// follow gives the node that an alias stands for, and counts it.
func (d *decoder) follow(n *yaml.Node, at string) (*yaml.Node, error) {
	target := n
	if n.Kind == yaml.AliasNode {
		target = n.Alias
	}
	d.expanded += nodeCost + len(target.Value)
	if d.expanded > maxExpanded {
		return nil, d.errorf(n, at, "the contract has too many values: with its aliases spelled out it is over %s", Bytes(maxExpanded))
	}
	if hint := d.misread(target); hint != "" {
		return nil, d.errorf(target, at, "%s", hint)
	}
	return target, nil
}

// value decodes a node that follow gave.
func (d *decoder) value(s *shape, n *yaml.Node, at string, into reflect.Value) error {
	switch {
	case s.keys != nil:
		return d.fixedKeys(s, n, at, into)
	case s.entry != nil:
		return d.namedEntries(s, n, at, into)
	case s.item != nil:
		return d.list(s, n, at, into)
	default:
		return d.scalar(s, n, at, into)
	}
}

func (d *decoder) fixedKeys(s *shape, n *yaml.Node, at string, into reflect.Value) error {
	if into.Kind() == reflect.Pointer {
		if into.IsNil() { // Or it holds the keys of a contract that this one extends.
			into.Set(reflect.New(into.Type().Elem()))
		}
		into = into.Elem()
	}
	pairs := []pair{{&yaml.Node{Value: s.short, Line: n.Line}, n}}
	if n.Kind != yaml.ScalarNode || s.short == "" {
		var err error
		if pairs, err = d.pairs(s, n, at, 0); err != nil {
			return err
		}
	}
	for _, p := range pairs {
		k, ok := s.key(p.name.Value)
		if !ok {
			return d.errorf(p.name, "", "%s", unknownKey(s, at, p.name.Value))
		}
		here := join(at, k.name)
		value, err := d.follow(p.value, here)
		if err != nil {
			return err
		}
		if isNull(value) {
			if k.shape.exhaustive {
				return d.errorf(p.name, here, "has no value; write [] for none, or remove the key for the default")
			}
			continue
		}
		d.origins[here] = d.place(p.name.Line)
		if err := d.value(k.shape, value, here, fieldNamed(into, k.name)); err != nil {
			return err
		}
	}
	for _, name := range s.required {
		if _, ok := d.origins[join(at, name)]; !ok {
			return d.errorf(n, at, "needs %s", name)
		}
	}
	return nil
}

func (d *decoder) namedEntries(s *shape, n *yaml.Node, at string, into reflect.Value) error {
	pairs, err := d.pairs(s, n, at, 0)
	if err != nil || len(pairs) == 0 {
		d.forget(at, into)
		return err
	}
	if len(pairs) > maxItems {
		return d.errorf(n, at, "has more than the limit of %d entries", maxItems)
	}
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	for _, p := range pairs {
		if err := s.checkName(p.name.Value); err != nil {
			return d.errorf(p.name, at, "%v", err)
		}
		here, entry := join(at, p.name.Value), reflect.New(into.Type().Elem()).Elem()
		if into.MapIndex(reflect.ValueOf(p.name.Value)).IsValid() {
			d.forget(here, entry)
		}
		d.origins[here] = d.place(p.name.Line)
		if err := d.element(s.entry, p.value, here, entry); err != nil {
			return err
		}
		into.SetMapIndex(reflect.ValueOf(p.name.Value), entry)
	}
	return nil
}

func (d *decoder) list(s *shape, n *yaml.Node, at string, into reflect.Value) error {
	items := []*yaml.Node{n}
	switch {
	case n.Kind == yaml.SequenceNode:
		items = n.Content
	case n.Kind == yaml.ScalarNode && s.split != nil && strings.TrimSpace(n.Value) != "":
		items = nil
		for _, word := range s.split(n.Value) {
			items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: word, Line: n.Line})
		}
	}
	if !into.IsNil() {
		d.forget(at, into)
	}
	if len(items) == 0 && !s.exhaustive {
		return nil
	}
	// A script may well list each file that can change.
	if len(items) > maxItems && into.Type() != reflect.TypeFor[Globs]() {
		return d.errorf(n, at, "has more than the limit of %d items", maxItems)
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		here := join(at, strconv.Itoa(i))
		d.origins[here] = d.place(item.Line)
		if err := d.element(s.item, item, here, into.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

// forget drops a value that is about to be replaced, and where its parts were written.
func (d *decoder) forget(at string, value reflect.Value) {
	maps.DeleteFunc(d.origins, func(key, _ string) bool { return strings.HasPrefix(key, at+".") })
	value.SetZero()
}

// element decodes a list's item or a named entry, which cannot be left out as a key's value can.
func (d *decoder) element(s *shape, n *yaml.Node, at string, into reflect.Value) error {
	n, err := d.follow(n, at)
	if err != nil {
		return err
	}
	// YAML reads a lone ~ as nothing, but in a list of paths it is the home folder.
	if isNull(n) && (n.Value != "~" || s.parse == nil) {
		return d.errorf(n, at, "has no value; it needs %s", s.want)
	}
	return d.value(s, n, at, into)
}

func (d *decoder) scalar(s *shape, n *yaml.Node, at string, into reflect.Value) error {
	switch {
	case n.Kind != yaml.ScalarNode:
		return d.errorf(n, at, "needs %s, not %s; if that is text, put it in quotes", s.want, kindOf(n))
	case strings.TrimSpace(n.Value) == "" && !s.mayBeEmpty:
		return d.errorf(n, at, "is empty; it needs %s", s.want)
	case strings.ContainsRune(n.Value, 0):
		return d.errorf(n, at, "holds a NUL character")
	}
	value, err := s.parse(n.Value, d.dir)
	if err != nil {
		return d.errorf(n, at, "%v", err)
	}
	into.Set(reflect.ValueOf(value).Convert(into.Type()))
	return nil
}

// pairs lists a mapping's own keys, then those that << brings in and that it does not have.
func (d *decoder) pairs(s *shape, n *yaml.Node, at string, depth int) ([]pair, error) {
	if n.Kind != yaml.MappingNode {
		return nil, d.errorf(n, at, "%s", notMapping(s, n))
	}
	if depth > maxMergeDepth {
		return nil, d.errorf(n, at, "<< is nested more than %d deep", maxMergeDepth)
	}
	var own, merged []pair
	lines := map[string]int{}
	for two := range slices.Chunk(n.Content, 2) {
		name, err := d.follow(two[0], at)
		if err != nil {
			return nil, err
		}
		if name.Kind != yaml.ScalarNode {
			return nil, d.errorf(name, at, "a key must be a word, not %s; if this is text, put it in quotes", kindOf(name))
		}
		if first, twice := lines[name.Value]; twice {
			return nil, d.errorf(two[0], join(at, name.Value), "duplicate key: it is already set on line %d", first)
		}
		lines[name.Value] = two[0].Line
		if name.Tag != "!!merge" {
			own = append(own, pair{name, two[1]})
		} else if merged, err = d.mergedPairs(s, two[1], at, depth+1); err != nil {
			return nil, err
		}
	}
	for _, p := range merged {
		if _, has := lines[p.name.Value]; !has {
			lines[p.name.Value] = p.name.Line
			own = append(own, p)
		}
	}
	return own, nil
}

func (d *decoder) mergedPairs(s *shape, n *yaml.Node, at string, depth int) ([]pair, error) {
	sources := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		sources = n.Content
	}
	var all []pair
	for _, source := range sources {
		source, err := d.follow(source, at)
		if err != nil {
			return nil, err
		}
		pairs, err := d.pairs(s, source, at, depth)
		if err != nil {
			return nil, err
		}
		all = append(all, pairs...)
	}
	return all, nil
}

func notMapping(s *shape, n *yaml.Node) string {
	message := fmt.Sprintf("needs %s, not %s", s.want, kindOf(n))
	if s.keys != nil {
		message += "; the keys here are " + strings.Join(s.names(), ", ")
	}
	return message
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func kindOf(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}

// KeyOf gives the key that a field of one of this package's structs holds.
func KeyOf(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func fieldNamed(v reflect.Value, name string) reflect.Value {
	for field, value := range v.Fields() {
		if KeyOf(field) == name {
			return value
		}
	}
	panic("contract: " + v.Type().Name() + " has no field for the key " + name)
}
