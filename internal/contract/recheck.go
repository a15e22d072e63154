package contract

import (
	"fmt"
	"reflect"
	"strconv"
)

// Recheck holds a contract that came as JSON from elsewhere to the rules that Parse holds YAML to.
func (c *Contract) Recheck() error {
	if err := recheck(description(), "", reflect.ValueOf(c)); err != nil {
		return err
	}
	return c.Complete(Options{NoAgent: true, NoVerify: true})
}

func recheck(s *shape, at string, v reflect.Value) (err error) {
	if v.IsZero() {
		return nil
	}
	switch v = reflect.Indirect(v); {
	case s.keys != nil:
		for _, k := range s.keys {
			if err == nil {
				err = recheck(k.shape, join(at, k.name), fieldNamed(v, k.name))
			}
		}
	case s.entry != nil:
		for name, entry := range v.Seq2() {
			if err := s.checkName(name.String()); err != nil {
				return &Error{Key: at, Message: err.Error()}
			}
			if err == nil {
				err = recheck(s.entry, join(at, name.String()), entry)
			}
		}
	case s.item != nil:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = recheck(s.item, join(at, strconv.Itoa(i)), v.Index(i))
		}
	default:
		if message := recheckScalar(s, at, v); message != "" {
			err = &Error{Key: at, Message: message}
		}
	}
	return err
}

func recheckScalar(s *shape, at string, v reflect.Value) string {
	var err error
	switch value := v.Interface().(type) {
	case File:
		err = value.fill([]byte(value.Content), at != SettingsKey)
	case string:
		var clean any
		if clean, err = s.parse(value, "/"); err == nil && clean != value {
			return quote(value) + " is not in its stored form"
		}
	default:
		if isNegative(v) {
			return fmt.Sprint(value, " is below 0")
		}
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func isNegative(v reflect.Value) bool {
	if v.CanInt() {
		return v.Int() < 0
	}
	return v.CanFloat() && v.Float() < 0
}
