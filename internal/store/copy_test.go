package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/redact"
)

func put(path, content string, mode os.FileMode) {
	check(os.MkdirAll(filepath.Dir(path), dirMode))
	check(os.WriteFile(path, []byte(content), mode))
}

func TestCopyTree(t *testing.T) {
	src, dst, outside := t.TempDir(), t.TempDir(), t.TempDir()
	put(outside+"/file", "outside", 0o600)
	put(src+"/a/run.sh", "key=made-up-secret", 0o755)
	put(src+"/made-up-secret.txt", "", 0o644)
	put(src+"/odd\xff", "x", 0o644)
	check(os.Symlink(outside, src+"/link"))
	check(syscall.Mkfifo(src+"/pipe", 0o600))
	check(os.Link(outside+"/file", dst+"/odd\xff"))

	got := must(CopyTree(dst, src, redact.New(map[string]string{"S": "made-up-secret"})))
	want := []event.Artifact{
		{Path: "a/run.sh", Size: 18, Secrets: []string{"S"}},
		{Path: "link", Omitted: "a symbolic link to " + outside},
		{Path: "[redacted:S].txt", Secrets: []string{"S"}},
		{Path: `"odd\xff"`, Size: 1},
		{Path: "pipe", Omitted: "a pipe, socket or device"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if text, mode := string(must(os.ReadFile(dst+"/a/run.sh"))), must(os.Stat(dst+"/a/run.sh")).Mode(); text != "key=[redacted:S]" || mode != 0o700 {
		t.Errorf("copied %q with mode %v", text, mode)
	}
	if n := len(must(os.ReadDir(dst))); n != 3 || string(must(os.ReadFile(outside+"/file"))) != "outside" {
		t.Errorf("%d entries were copied, or a hard link was written through", n)
	}

	if got := must(CopyTree(dst+"/new", src+"/link", nil)); got[0].Omitted == "" {
		t.Errorf("a link as the source was followed: %v", got)
	}
	if must(CopyTree(dst+"/new/one", outside+"/file", nil)); string(must(os.ReadFile(dst+"/new/one"))) != "outside" {
		t.Error("a single file was not copied")
	}
}

func TestCopyTreeIsBounded(t *testing.T) {
	sparse, deep := t.TempDir(), t.TempDir()
	put(sparse+"/a", "kept", 0o600)
	put(sparse+"/b", "", 0o600)
	put(sparse+"/c", "kept too", 0o600)
	check(os.Truncate(sparse+"/b", maxCopyBytes))
	if copied, err := CopyTree(t.TempDir(), sparse, nil); !errors.Is(err, ErrTooLarge) || len(copied) != 2 {
		t.Errorf("sparse: %v, %v", copied, err)
	}
	put(deep+strings.Repeat("/d", maxCopyDepth)+"/f", "", 0o600)
	must(CopyTree(t.TempDir(), deep, nil))
	put(deep+strings.Repeat("/d", maxCopyDepth+1)+"/f", "", 0o600)
	if _, err := CopyTree(t.TempDir(), deep, nil); !errors.Is(err, ErrTooLarge) {
		t.Errorf("deep: %v", err)
	}
	few := copier{root: must(os.OpenRoot(sparse)), bytes: 2 * maxCopyBytes, entries: 1}
	defer few.root.Close()
	wantError(t, few.folder(t.TempDir(), ".", 0), "files and folders")
}
