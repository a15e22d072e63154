package ecosystem

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/secretfile"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// Layout is how the language's tools lie on a machine. Its words are names of files and folders.
type Layout struct {
	// ProgramFolders hold an installation's commands, and ReleaseFolders hold one installation in each subfolder.
	ProgramFolders, ReleaseFolders []string
	// PackageFolders hold downloaded packages. WholeFolders are shown whole for any program in them.
	PackageFolders, WholeFolders []string
	// SupportFolders are the rest of what is part of a tool, and SettingsFolders are where people put things in one.
	SupportFolders, SettingsFolders []string
	// RuntimeFolders are regular expressions for what a runtime looks for in any library folder.
	RuntimeFolders []string
	// Stores hold only packages, which any user of the machine may read, and which name each other freely.
	Stores []string
	// ReleaseMarks are paths, any of which shows that a folder is one whole release.
	ReleaseMarks []string
	// ProjectPrograms end the paths of folders on PATH that an installer has filled.
	ProjectPrograms []string
	// OthersWork maps a mark of an installation to its folders that hold the user's other work.
	OthersWork map[string][]string
	// ScriptTypes and BuiltTypes end the names of files that programs load: typed by a person, or not.
	ScriptTypes, BuiltTypes []string
	// SelfReferences are the ways in which a script learns where it lies.
	SelfReferences []string
	// VersionFiles tell a manager which release to run.
	VersionFiles []string
	// CredentialWords are parts of the names of credentials, and CredentialFiles are whole names. Harmless names only seem private.
	CredentialWords, CredentialFiles, Harmless []string
	// StandIns give the content for a file that is kept out, where a tool stops at an empty one.
	StandIns map[string]string
}

func (l *Layout) lists() []*[]string {
	return []*[]string{
		&l.ProgramFolders, &l.ReleaseFolders, &l.PackageFolders, &l.WholeFolders, &l.SupportFolders, &l.SettingsFolders,
		&l.RuntimeFolders, &l.Stores, &l.ReleaseMarks, &l.ProjectPrograms, &l.ScriptTypes, &l.BuiltTypes, &l.SelfReferences,
		&l.VersionFiles, &l.CredentialWords, &l.CredentialFiles, &l.Harmless,
	}
}

// layout adds those of the ecosystems to what is so on any Unix.
func (s Set) layout() *Layout {
	all := &Layout{
		ProgramFolders:  []string{"bin", "sbin", "shims"},
		ReleaseFolders:  []string{"versions", "installs", "toolchains", "candidates", "opt"},
		SupportFolders:  []string{"share", "plugins", "extensions", "alias", "aliases"},
		SettingsFolders: []string{"lib", "libexec", "etc", "conf", "config", ".config"},
		ScriptTypes:     []string{".sh", ".bash"},
		BuiltTypes:      []string{".so"},
		SelfReferences:  []string{"$0", "${0", "BASH_SOURCE"},
		VersionFiles:    []string{"version"},
		CredentialWords: []string{
			"credential", "credentials", "creds", "secret", "secrets", "token", "tokens", "password", "passwords", "passwd", "passphrase",
			"auth", "oauth", "apikey", "key", "keys", "keyring", "keyrings", "cookies", "history", "private",
			"netrc", "pgpass", "ssh", "gnupg", "rsa", "ecdsa", "pfx", "jks", "keystore",
		},
		OthersWork: map[string][]string{}, StandIns: map[string]string{},
	}
	into := all.lists()
	for _, e := range s {
		for i, list := range e.Tools.Layout.lists() {
			*into[i] = append(*into[i], *list...)
		}
		maps.Copy(all.OthersWork, e.Tools.Layout.OthersWork)
		maps.Copy(all.StandIns, e.Tools.Layout.StandIns)
	}
	return all
}

// IsCode reports whether programs load a file of this name.
func (l *Layout) IsCode(name string) bool {
	return l.IsScript(name) || slices.Contains(l.BuiltTypes, filepath.Ext(name)) || strings.Contains(name, ".so.")
}

// IsScript tells code that a person could have typed from code that was built.
func (l *Layout) IsScript(name string) bool {
	return slices.Contains(l.ScriptTypes, filepath.Ext(name)) && !strings.Contains(name, ".so.")
}

func nameWords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
}

// IsCredentialName judges the name of a file or a variable.
func (l *Layout) IsCredentialName(name string) bool {
	lower := strings.ToLower(name)
	hasWord := slices.ContainsFunc(nameWords(name), func(word string) bool { return slices.Contains(l.CredentialWords, word) })
	isKnown := textmatch.HasAnyPrefix(lower, ".env", "id_") || slices.Contains(l.CredentialFiles, lower)
	hasType := slices.Contains([]string{".env", ".p12"}, filepath.Ext(lower)) && !slices.Contains(l.Harmless, lower)
	return hasWord || isKnown || hasType
}

// IsCredential judges an entry beside a tool by its name and, if it could be a file of settings, by its text.
func (l *Layout) IsCredential(path string, info fs.FileInfo) bool {
	name := filepath.Base(path)
	stem := nameWords(strings.TrimSuffix(name, filepath.Ext(name[1:])))
	bare := len(stem) == 1 && slices.Contains(l.CredentialWords, stem[0])
	switch {
	case info.IsDir():
		return bare
	case !info.Mode().IsRegular():
		return info.Mode()&fs.ModeSymlink == 0 // a socket is a way in to some service
	case info.Mode()&0o111 != 0 && isProgram(path):
		return bare && l.IsCode(name) // secrets.sh, and not git-credential-cache
	case l.IsCode(name):
		shell := filepath.Ext(name) == ".sh" || filepath.Ext(name) == ".bash"
		setsCredential := func() bool { return info.Size() < 4<<10 && secretfile.InSettings(string(hostpath.Head(path, 4<<10))) }
		return shell && (l.IsCredentialName(name) || setsCredential())
	case l.IsCredentialName(name):
		return true
	}
	settings := []string{"", ".json", ".toml", ".yaml", ".yml", ".ini", ".conf", ".cfg", ".properties", ".xml", ".txt", ".pem"}
	mayBeSettings := slices.Contains(settings, filepath.Ext(name[1:])) && !strings.HasPrefix(name, "package")
	isTyped := info.Size() <= secretfile.MaxTyped && !unicode.IsUpper(rune(name[0]))
	return mayBeSettings && isTyped && secretfile.InSettings(string(hostpath.Head(path, secretfile.MaxTyped)))
}

func isProgram(path string) bool {
	return textmatch.HasAnyPrefix(string(hostpath.Head(path, 4)), "\x7fELF", "#!")
}
