package contract

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/runwarrant/runwarrant/internal/safetext"
)

// File is a small JSON file that a contract names, held by content.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// SettingsKey is the one key that names a File which is not a JSON Schema.
const SettingsKey = "agent.settings"

func jsonFile() *shape {
	return scalar("the path of a JSON file", func(text, dir string) (any, error) {
		path, err := resolveHostPath(text, dir)
		return &File{Path: path}, err
	}, "string")
}

// Files yields each file that the contract holds by content, with its key.
func (c *Contract) Files() iter.Seq2[string, *File] {
	return func(yield func(string, *File) bool) {
		each := func(key string, f *File) bool { return f == nil || yield(key, f) }
		if !each(SettingsKey, c.Agent.Settings) || !each("verify.answer_schema", c.Verify.AnswerSchema) {
			return
		}
		for i, artifact := range c.Verify.Artifacts {
			if !each(fmt.Sprintf("verify.artifacts.%d.schema", i), artifact.Schema) {
				return
			}
		}
	}
}

// ReadFiles reads the files that Parse left unread. Call it once the contract is trusted.
func (c *Contract) ReadFiles() error {
	return c.readFiles(readRegular, func(string) bool { return true })
}

func (c *Contract) readFiles(read func(string) ([]byte, error), may func(path string) bool) error {
	total := 0
	for key, f := range c.Files() {
		if f.Content != "" || !may(f.Path) {
			continue
		}
		data, err := read(f.Path)
		if err != nil {
			return c.Errorf(key, "cannot read %s: %s", f.Path, cause(err))
		}
		total += len(data)
		if total > MaxSize {
			return c.Errorf(key, "%s takes the contract's settings and schemas past their limit of %s", f.Path, Bytes(MaxSize))
		}
		if err := f.fill(data, key != SettingsKey); err != nil {
			return c.Errorf(key, "%s: %v", f.Path, err)
		}
	}
	return nil
}

func (f *File) fill(data []byte, isSchema bool) error {
	data, err := safetext.Decode(data)
	if err != nil {
		return err
	}
	value, err := decodeJSON(data)
	if err != nil {
		return err
	}
	if _, isObject := value.(map[string]any); !isObject {
		return errors.New("must hold a JSON object")
	}
	f.Content = string(data)
	if isSchema {
		_, err = f.schema()
	}
	return err
}

func decodeJSON(data []byte) (value any, err error) {
	err = json.Unmarshal(data, &value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("not JSON: line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	return value, err
}

// Validate checks a JSON document against the JSON Schema that the file holds.
func (f *File) Validate(instance []byte) error {
	schema, err := f.schema()
	if err != nil {
		return err
	}
	if instance, err = safetext.Decode(instance); err != nil {
		return err
	}
	value, err := decodeJSON(instance)
	if err != nil {
		return err
	}
	return schema.Validate(value)
}
