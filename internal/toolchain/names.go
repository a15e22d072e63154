package toolchain

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/runwarrant/runwarrant/internal/textmatch"
)

var (
	// programFolders hold an installation's commands.
	programFolders = []string{"bin", "sbin", "shims", "condabin", "exe"}
	// libraryFolders are what even a personal prefix, such as ~/.local, lends to its programs.
	libraryFolders = []string{"lib", "lib32", "lib64", "libexec", "include"}
	// shelves hold one installation in each subfolder.
	shelves = []string{"versions", "installs", "toolchains", "candidates", "node-versions", "rubies", "Cellar", "opt"}
	// supportFolders are the rest of what is known to be part of a tool.
	supportFolders = []string{"share", "plugins", "node_modules", "site-packages", "pkgconfig", "gems", "specifications", "extensions", "alias", "aliases"}
	// codeTypes end the names of files that programs load.
	codeTypes = []string{".so", ".a", ".h", ".pc", ".jar", ".node", ".wasm", ".js", ".mjs", ".cjs", ".py", ".rb", ".pl", ".pm", ".lua", ".sh", ".bash", ".phar"}

	credentialWords = []string{
		"credential", "credentials", "creds", "secret", "secrets", "token", "tokens", "password", "passwords", "passwd", "passphrase",
		"auth", "oauth", "apikey", "key", "keys", "keyring", "keyrings", "cookies", "history", "private",
		"netrc", "npmrc", "yarnrc", "pypirc", "condarc", "pgpass", "ssh", "gnupg", "rsa", "ecdsa", "pfx", "jks", "keystore",
	}

	versionName = textmatch.Pattern(`^v?\d+$|\d+\.\d+|-v?\d+(?:$|[-+])`)
	versionText = textmatch.Pattern(`^(?:[a-z]{0,12}-?v?\d{1,4}(?:\.\d{1,4}){0,3}(?:-[a-z]+)?|stable|latest|system|nightly)\s*$`)
	secretText  = textmatch.Pattern(`(?im)^[^#;\n]*(?:token|secret|passw(?:or)?d|api_?key|private_?key|_auth)["']?\s*[=:>]\s*["']?[^\s"'<>${(]|://[^/\s@$]+@|PRIVATE KEY-----`)
	xmlComment  = textmatch.Pattern(`(?s)<!--.*?-->`)
)

// toolFolder reports whether a folder of this name, beside a tool's bin, belongs to the tool.
func toolFolder(name string) bool {
	return slices.Contains(programFolders, name) || slices.Contains(libraryFolders, name) ||
		slices.Contains(shelves, name) || slices.Contains(supportFolders, name) || strings.HasSuffix(name, "env.d")
}

func isCode(name string) bool {
	return slices.Contains(codeTypes, filepath.Ext(name)) || strings.Contains(name, ".so.")
}

// isInstallation reports whether a folder holds one release of a tool and nothing of its user's.
func isInstallation(dir string) bool {
	if exists(filepath.Join(dir, ".git")) {
		return false
	}
	if selfContained(dir) || slices.Contains(shelves, filepath.Base(filepath.Dir(dir))) && filepath.Dir(dir) != "/opt" {
		return true
	}
	return versionName().MatchString(filepath.Base(dir)) && isDir(filepath.Join(dir, "bin"))
}

// selfContained recognises a virtual environment, conda, Go, a JDK and Node.
func selfContained(dir string) bool {
	return slices.ContainsFunc([]string{"pyvenv.cfg", "conda-meta", "pkg/tool", "lib/modules", "include/node"}, func(mark string) bool {
		return exists(filepath.Join(dir, mark))
	})
}

// choosesVersion reports whether a file tells a version manager which release to run.
func choosesVersion(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return name == "version" || name == ".tool-versions" || name == ".nvmrc" || strings.HasSuffix(name, "-version") ||
		versionText().Match(head(path, 64)) && strings.Contains(string(head(path, 64)), ".")
}

func nameWords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
}

func credentialName(name string) bool {
	lower := strings.ToLower(name)
	return slices.ContainsFunc(nameWords(name), func(word string) bool { return slices.Contains(credentialWords, word) }) ||
		strings.HasPrefix(lower, ".env") || strings.HasPrefix(lower, "id_") || lower == "settings-security.xml" ||
		slices.Contains([]string{".env", ".p12"}, filepath.Ext(lower)) && lower != "go.env"
}

func holdsCredential(text string) bool {
	if strings.Contains(text, "<!--") {
		text = xmlComment().ReplaceAllString(text, "")
	}
	for line := range strings.Lines(text) {
		if textmatch.ContainsAny(strings.ToLower(line), "token", "secret", "passw", "key", "_auth", "@") && secretText().MatchString(line) {
			return true
		}
	}
	return false
}

// isCredential judges an entry beside a tool by its name and, if it could be a file of settings, by its text.
func isCredential(path string, info fs.FileInfo) bool {
	name := filepath.Base(path)
	stem := nameWords(strings.TrimSuffix(name, filepath.Ext(name[1:])))
	bare := len(stem) == 1 && slices.Contains(credentialWords, stem[0])
	switch {
	case info.IsDir():
		return bare
	case !info.Mode().IsRegular():
		return info.Mode()&fs.ModeSymlink == 0 // a socket is a way in to some service
	case info.Mode()&0o111 != 0 && isProgram(path):
		return bare && isCode(name) // secrets.sh, and not git-credential-cache
	case isCode(name):
		shell := filepath.Ext(name) == ".sh" || filepath.Ext(name) == ".bash"
		return shell && (credentialName(name) || info.Size() < 4<<10 && holdsCredential(string(head(path, 4<<10))))
	case credentialName(name):
		return true
	}
	settings := []string{"", ".json", ".toml", ".yaml", ".yml", ".ini", ".conf", ".cfg", ".properties", ".xml", ".txt", ".pem"}
	return slices.Contains(settings, filepath.Ext(name[1:])) && !strings.HasPrefix(name, "package") &&
		info.Size() <= maxScript && !unicode.IsUpper(rune(name[0])) && holdsCredential(string(head(path, maxScript)))
}

func isProgram(path string) bool {
	return textmatch.HasAnyPrefix(string(head(path, 4)), elfMagic, "#!")
}

// head is the start of a regular file, or nothing.
func head(path string, limit int64) []byte {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(file, limit))
	return data
}
