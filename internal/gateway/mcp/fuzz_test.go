package mcp

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func FuzzMessages(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"Name":"b"}}}`))
	f.Add([]byte(`{"method":"ping","params":{"name":"a","NAME":"b"}}`))
	f.Add([]byte("a banner\r\n {\"jsonrpc\":\"2.0\"}\r\n{\"jsonrpc\""))
	f.Fuzz(func(t *testing.T, data []byte) {
		// One reader minds the case of keys and the other does not, as servers differ.
		var exact map[string]any
		var loose struct {
			Method any
			Params struct{ Name any }
		}
		if unambiguous(data) == nil && json.Unmarshal(data, &exact) == nil && json.Unmarshal(data, &loose) == nil {
			params, _ := exact["params"].(map[string]any)
			seen, _ := json.Marshal([]any{exact["method"], params["name"]})
			if other, _ := json.Marshal([]any{loose.Method, loose.Params.Name}); !bytes.Equal(seen, other) {
				t.Errorf("%q is read as %s and as %s", data, seen, other)
			}
		}
		kept, _ := io.ReadAll(newMessageLines(bytes.NewReader(data)))
		for line := range bytes.Lines(kept) {
			if !json.Valid(line) {
				t.Errorf("of %q, %q was taken for a message", data, line)
			}
		}
	})
}

// A journal that opens at all can still remember a write.
func FuzzJournal(f *testing.F) {
	f.Add([]byte(`{"version":1,"operation":"op-a","key":"k","state":"done","answer":{"result":{}}}` + "\n" + `{"version":1,"ke`))
	path := filepath.Join(f.TempDir(), "journal")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		j, err := openJournal(path)
		if err != nil {
			return
		}
		defer j.close()
		j.end(entry{Key: "new", Operation: "op-new", State: "done"})
		if again, err := openJournal(path); err != nil || again.latest["new"].Operation != "op-new" {
			t.Errorf("a write after %q is forgotten: %v", data, err)
		}
	})
}
