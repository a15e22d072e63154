package toolchain

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/manifest"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// maxRecipeFiles bounds how far a setup command is followed through the files that it names.
const maxRecipeFiles = 256

var (
	shellWord = textmatch.Pattern(`[\pL\pN_.@+*/-]+`)
	buildWord = textmatch.Pattern(`(?m)(?:^|[;&|(])\s*(?:\w+=\S* +)*(?:npx +)?(?:make|cmake|ninja|tsc|tsup|protoc|gcc|cc|javac)(?:\s|$)|\b(?:go|cargo|run|pnpm|yarn|gradlew?|mvnw?|setup\.py)(?: +-\S+)* +(?:build|generate|compile|package)`)
	runScript = textmatch.Pattern(`\b(?:npm run|pnpm(?: run)?|yarn(?: run)?|bun run) ([\w:.-]+)`)
	cleanNode = textmatch.Pattern(`\bnpm (?:ci|clean-install)\b|\b(?:pnpm|yarn|bun) (?:install|i)\b`)
)

// recipe is what can be told of a setup command by reading it and the scripts that it names.
type recipe struct {
	// files maps each file that it names to a digest, and code lists the texts that it runs.
	files map[string]string
	code  []string
	// places are the folders and patterns that it names, where a file may be added.
	places []string
	// replaces lists the checkout's dependency folders that it makes from nothing.
	replaces []string
	// builds says that it seems to compile something.
	builds bool
}

func (p *Project) recipe(read func(string) []byte) recipe {
	r := recipe{files: map[string]string{}, code: []string{p.setup.Command}}
	packages := p.named("package.json")
	if textmatch.ContainsAny(p.setup.Command, "npm", "yarn", "bun") {
		for _, file := range packages {
			r.code = append(r.code, manifest.ReadPackageJSON(read(file)).InstallScripts())
		}
	}
	dirs := []string{"."}
	for i := 0; i < len(r.code) && len(r.files) < maxRecipeFiles; i++ {
		text := r.code[i]
		for _, m := range runScript().FindAllStringSubmatch(text, -1) {
			if script := manifest.ReadPackageJSON(read("package.json")).Scripts[m[1]]; !slices.Contains(r.code, script) {
				r.code = append(r.code, script)
			}
		}
		words := shellWord().FindAllString(text, -1)
		for at, word := range words {
			if word == "make" {
				word = "Makefile"
			}
			if at > 0 && slices.Contains([]string{"cd", "-C", "--prefix"}, words[at-1]) {
				dirs = append(dirs, path.Clean(word))
				continue
			}
			// A leading slash may follow a variable that holds the script's folder.
			for _, dir := range dirs {
				names := p.filesNamed(path.Join(dir, word))
				if len(names) > 0 {
					r.places = append(r.places, path.Join(dir, word))
				}
				for _, name := range names {
					if data := read(name); r.files[name] == "" {
						r.files[name] = digest.Hex(data)
						if isScript(name, data) && !strings.Contains(word, "*") && path.Base(word) == path.Base(name) {
							r.code = append(r.code, string(data))
							dirs = slices.Compact(append(dirs, path.Dir(name)))
						}
					}
				}
			}
		}
	}
	all := strings.Join(r.code, "\n")
	r.builds = buildWord().MatchString(all)
	for _, f := range p.folders {
		if !f.included && makesAnew(all, path.Base(f.name)) {
			r.replaces = append(r.replaces, f.name)
		}
	}
	return r
}

// filesNamed lists the revision's files that a word stands for: a file, a pattern, or a small folder.
func (p *Project) filesNamed(word string) (names []string) {
	if word == "." || !fs.ValidPath(word) || strings.Trim(word, "*") == "" {
		return nil
	}
	matches, _ := fs.Glob(p.Files, word)
	for _, match := range matches {
		info, err := fs.Lstat(p.Files, match)
		if err == nil && !info.IsDir() {
			names = append(names, match)
		} else if err == nil && strings.Contains(word, "/") { // a bare word that is also a folder's name is seldom meant so
			_ = fs.WalkDir(p.Files, match, func(name string, entry fs.DirEntry, err error) error {
				if err != nil || len(names) >= maxRecipeFiles {
					return fs.SkipAll
				}
				if !entry.IsDir() {
					names = append(names, name)
				}
				return nil
			})
		}
	}
	return names
}

func isScript(name string, data []byte) bool {
	return isCode(name) || path.Base(name) == "Makefile" || strings.HasPrefix(string(data), "#!")
}

// makesAnew reports whether a script removes or creates a folder, and so has no use for the checkout's.
func makesAnew(script, folder string) bool {
	if folder == "node_modules" && cleanNode().MatchString(script) {
		return true
	}
	for command := range strings.FieldsFuncSeq(script, func(r rune) bool { return strings.ContainsRune("\n;&|", r) }) {
		words := shellWord().FindAllString(command, -1)
		names := slices.ContainsFunc(words, func(word string) bool { return path.Base(word) == folder })
		if names && slices.ContainsFunc(words, func(word string) bool {
			return word == "rm" || word == "virtualenv" || word == "venv" && word != folder
		}) ||
			names && strings.Contains(command, "-m venv") {
			return true
		}
	}
	return false
}

// reads reports whether a change to a path may change what setup installs.
func (r recipe) reads(name string) bool {
	return manifest.Of(name) != "" || r.files[name] != "" ||
		slices.ContainsFunc(r.places, func(place string) bool { return doublestar.MatchUnvalidated(place+"{,/**}", name) })
}
