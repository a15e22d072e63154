package bundle

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/contract"
)

// merger fills what a contract left out from its bundle's policy.
type merger struct {
	own, parent *contract.Contract
	origins     map[string]string
	label       string
}

// merge changes into, which holds the contract's own value of the key.
func (m merger) merge(key string, into, parent reflect.Value) {
	switch {
	case key == "source":
	case into.Kind() == reflect.Struct:
		for field, value := range into.Fields() {
			m.merge(join(key, contract.KeyOf(field)), value, parent.FieldByIndex(field.Index))
		}
	case into.Kind() == reflect.Map && into.Len() > 0 && !strings.HasSuffix(key, ".tools"):
		m.mergeEntries(key, into, parent)
	case !m.own.Written(key) || into.Kind() == reflect.Map && !isGrant(key):
		into.Set(parent)
		if m.parent.Written(key) {
			m.origins[key] = m.label
		}
	case into.Kind() == reflect.Pointer && !parent.IsNil():
		m.mergePointer(key, into, parent)
	case into.Kind() == reflect.Slice && into.Type().Elem().Kind() == reflect.Struct:
		m.mergeItems(key, into, parent)
	case isDemand(key):
		into.Set(reflect.AppendSlice(into, reflect.ValueOf(without(stringsOf(parent), stringsOf(into))).Convert(into.Type())))
	}
}

func stringsOf(list reflect.Value) []string {
	return list.Convert(reflect.TypeFor[[]string]()).Interface().([]string)
}

// isDemand marks the lists to which a contract adds. Any other list replaces the bundle's.
func isDemand(key string) bool {
	return slices.Contains([]string{"permissions.deny", "permissions.ask", "scope.protect", "sandbox.hide"}, key) || strings.HasSuffix(key, ".contains")
}

// isGrant marks the mappings of which a contract keeps only the entries that it lists.
func isGrant(key string) bool { return key == "mcp" || strings.HasSuffix(key, ".tools") }

func (m merger) mergePointer(key string, into, parent reflect.Value) {
	file, isFile := into.Interface().(*contract.File)
	switch {
	case !isFile:
		m.merge(key, into.Elem(), parent.Elem())
	case file.Content == "" && file.Path == parent.Interface().(*contract.File).Path:
		into.Set(parent)
	}
}

func (m merger) mergeEntries(key string, into, parent reflect.Value) {
	for name, theirs := range parent.Seq2() {
		here, ours := join(key, name.String()), into.MapIndex(name)
		switch {
		case ours.IsValid():
			entry := reflect.New(ours.Type()).Elem()
			entry.Set(ours)
			m.merge(here, entry, theirs)
			into.SetMapIndex(name, entry)
		case !isGrant(key):
			into.SetMapIndex(name, theirs)
			m.origins[here] = m.label
		}
	}
}

// mergeItems keeps every check and artifact of the bundle's, after the contract's own.
func (m merger) mergeItems(key string, into, parent reflect.Value) {
	merged := make([]bool, into.Len())
	for _, theirs := range parent.Seq2() {
		same := -1
		for i := range merged {
			if same < 0 && !merged[i] && sameItem(into.Index(i).Interface(), theirs.Interface()) {
				same = i
			}
		}
		if same >= 0 {
			merged[same] = true
			m.merge(join(key, strconv.Itoa(same)), into.Index(same), theirs)
		} else {
			m.origins[join(key, strconv.Itoa(into.Len()))] = m.label
			into.Set(reflect.Append(into, theirs))
		}
	}
}

func sameItem(ours, theirs any) bool {
	switch ours := ours.(type) {
	case contract.Check:
		theirs := theirs.(contract.Check)
		return ours.Name == theirs.Name || ours.Name == "" && ours.Run == theirs.Run
	case contract.Artifact:
		return ours.Path == theirs.(contract.Artifact).Path
	}
	return false
}
