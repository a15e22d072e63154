package node

import (
	"cmp"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/secretfile"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

const npmCache, pnpmStore, berryFolder = ".npm/_cacache", ".local/share/pnpm/store", ".yarn/berry"

// takeFunc takes one package from the caller's caches.
type takeFunc = func(*ecosystem.Seeder, ecosystem.Package)

func lockReaders() map[string]ecosystem.LockReader {
	npm := ecosystem.LockReader{
		Read: func(data []byte) ([]ecosystem.Package, takeFunc) {
			return readLock("package-lock.json", data), seedNpmPackage
		},
		Fetch: fetchWithNpm,
	}
	return map[string]ecosystem.LockReader{
		"package-lock.json": npm, "npm-shrinkwrap.json": npm,
		npmRecord: {Read: func(data []byte) ([]ecosystem.Package, takeFunc) {
			packages, take := npm.Read(data)
			for i := range packages {
				packages[i].Source = "" // npm will ask the registry for it.
			}
			return packages, take
		}},
		"pnpm-lock.yaml": {
			Read: func(data []byte) ([]ecosystem.Package, takeFunc) {
				return readLock("pnpm-lock.yaml", data), seedPnpmPackage
			},
			Fetch: fetchWithPnpm,
		},
		"yarn.lock": {Read: func(data []byte) ([]ecosystem.Package, takeFunc) {
			if IsBerryLock(data) {
				return readLock("yarn.lock", data), seedBerryPackage
			}
			return readLock("yarn.lock", data), seedYarnPackage
		}},
	}
}

var (
	nodeRelease = textmatch.Pattern(`^(?:@\w[\w.-]*/)?\w[\w.-]*@\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$`)
	// npmArchive is the address of a registry's tarball. npm would build what it takes for a git repository.
	npmArchive = textmatch.Pattern(`^https?://[\w.:-]+/[\w@%./+-]*/-/[\w@%./+-]+\.tgz$`)
	gitHost    = textmatch.Pattern(`(?i)^https?://(?:www\.)?(?:(?:gist\.)?github\.com|gitlab\.com|bitbucket\.org|git\.sr\.ht)[:/]`)
)

// isRegistryRelease also knows that npm takes a version that ends like an archive for a file.
func isRegistryRelease(pkg ecosystem.Package) bool {
	return nodeRelease().MatchString(pkg.Name+"@"+pkg.Version) && !textmatch.ContainsAny(strings.ToLower(pkg.Version), ".tgz", ".tar")
}

func fetchWithNpm(pkg ecosystem.Package) string {
	switch {
	case npmArchive().MatchString(pkg.Source) && !gitHost().MatchString(pkg.Source):
		return "npm cache add --ignore-scripts " + safetext.ShellWord(pkg.Source)
	case isRegistryRelease(pkg) && !textmatch.HasAnyPrefix(pkg.Source, "git", "file:"):
		return "npm cache add --ignore-scripts " + pkg.Name + "@" + pkg.Version
	}
	return ""
}

func fetchWithPnpm(pkg ecosystem.Package) string {
	if !isRegistryRelease(pkg) {
		return ""
	}
	return "npm_config_ignore_scripts=true pnpm store add " + pkg.Name + "@" + pkg.Version
}

func npmSetting(s *ecosystem.Seeder, key string) string {
	value := ecosystem.Once(s, ".npmrc", npmSettings)[key]
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return filepath.Join(s.Home, rest)
	}
	return value
}

// integrity splits the first hash of a subresource-integrity string into its algorithm and hex digits.
func integrity(text string) (algorithm, digits string, ok bool) {
	first, _, _ := strings.Cut(text, " ")
	algorithm, encoded, _ := strings.Cut(first, "-")
	sum, err := base64.StdEncoding.DecodeString(encoded)
	isDigest := strings.HasPrefix(algorithm, "sha") && !strings.Contains(algorithm, "/")
	return algorithm, hex.EncodeToString(sum), isDigest && err == nil && len(sum) >= 20
}

// seedNpmContent takes one item of npm's cache, which is kept by its hash.
func seedNpmContent(s *ecosystem.Seeder, root, hash string) bool {
	algorithm, digits, ok := integrity(hash)
	if !ok {
		return false
	}
	name := filepath.Join("content-v2", algorithm, digits[:2], digits[2:4], digits[4:])
	if !s.Finds(filepath.Join(root, name)) {
		return false
	}
	s.Link(root, npmCache, name)
	return true
}

func seedNpmPackage(s *ecosystem.Seeder, pkg ecosystem.Package) {
	root := filepath.Join(cmp.Or(npmSetting(s, "cache"), filepath.Join(s.Home, ".npm")), "_cacache")
	if !seedNpmContent(s, root, pkg.Hash) || pkg.Source != "" {
		return
	}
	// With no address in the lock file, npm needs the registry's answers too. They are kept by address.
	index := ecosystem.Once(s, npmCache, func(ecosystem.Caller) *npmIndex { return readNpmIndex(root) })
	for _, address := range index.addresses[pkg.Hash] {
		page, _, _ := strings.Cut(address, "/-/")
		if at := strings.LastIndex(page, "/@"); at >= 0 {
			page = page[:at+1] + strings.Replace(page[at+1:], "/", "%2f", 1)
		}
		for _, key := range []string{address, page} {
			bucket := digest.Hex([]byte(key))
			s.Copy(root, npmCache, filepath.Join("index-v5", bucket[:2], bucket[2:4], bucket[4:]))
			for _, hash := range index.hashes[key] {
				seedNpmContent(s, root, hash)
			}
		}
	}
}

// npmIndex relates the keys of npm's cache to the hashes of their content.
type npmIndex struct{ addresses, hashes map[string][]string }

func readNpmIndex(root string) *npmIndex {
	index := &npmIndex{map[string][]string{}, map[string][]string{}}
	for _, bucket := range hostpath.Glob(root, "index-v5/*/*/*") {
		for line := range strings.Lines(string(hostpath.Head(bucket, 1<<20))) {
			var entry struct{ Key, Integrity string }
			if _, text, _ := strings.Cut(line, "\t"); json.Unmarshal([]byte(text), &entry) == nil && !secretfile.InSettings(entry.Key) {
				index.addresses[entry.Integrity] = append(index.addresses[entry.Integrity], entry.Key)
				index.hashes[entry.Key] = append(index.hashes[entry.Key], entry.Integrity)
			}
		}
	}
	return index
}

// seedPnpmPackage takes a package's list of files from pnpm's store, and the files.
func seedPnpmPackage(s *ecosystem.Seeder, pkg ecosystem.Package) {
	_, digits, ok := integrity(pkg.Hash)
	if !ok {
		return
	}
	root := cmp.Or(npmSetting(s, "store-dir"), filepath.Join(s.Dir("PNPM_HOME", ".local/share/pnpm"), "store"))
	release := strings.ReplaceAll(pkg.Name+"@"+pkg.Version, "/", "+")
	for layout, list := range map[string]string{
		"v3":  filepath.Join("files", digits[:2], digits[2:]+"-index.json"),
		"v10": filepath.Join("index", digits[:2], digits[2:min(64, len(digits))]+"-"+release+".json"),
	} {
		var index struct {
			Files map[string]struct {
				Integrity string
				Mode      int
			}
		}
		if file := filepath.Join(root, layout, list); !s.Finds(file) || !ecosystem.LoadJSON(file, &index) {
			continue
		}
		s.Link(root, pnpmStore, filepath.Join(layout, list))
		for _, file := range index.Files {
			if _, digits, ok := integrity(file.Integrity); ok {
				name := filepath.Join(layout, "files", digits[:2], digits[2:])
				if file.Mode&0o111 != 0 {
					name += "-exec"
				}
				s.Link(root, pnpmStore, name)
			}
		}
	}
}

func seedYarnPackage(s *ecosystem.Seeder, pkg ecosystem.Package) {
	const usual = ".cache/yarn"
	root := s.Dir("YARN_CACHE_FOLDER", usual)
	name := "v6/npm-" + strings.ReplaceAll(pkg.Name+"-"+pkg.Version, "/", "-") + "-" + pkg.Hash + "-integrity"
	// With anything shorter than a SHA-1, the end of a package's name or version could pass for its hash.
	const sha1Digits = 40
	if len(pkg.Hash) >= sha1Digits && s.Finds(filepath.Join(root, name)) {
		s.Link(root, usual, name)
	}
}

// seedBerryPackage takes the archive that Yarn 2 and later run a package from.
func seedBerryPackage(s *ecosystem.Seeder, pkg ecosystem.Package) {
	global := filepath.Join(s.Home, berryFolder)
	if s.Env["XDG_DATA_HOME"] != "" {
		global = s.Dir("", ".local/share/yarn/berry")
	}
	root := filepath.Join(cmp.Or(s.Env["YARN_GLOBAL_FOLDER"], global), "cache")
	s.Watch(root)
	archives := ecosystem.Once(s, berryFolder, func(ecosystem.Caller) []string { return slices.Sorted(slices.Values(hostpath.Glob(root, "*.zip"))) })
	// The rest of a name depends on where the package came from.
	start := filepath.Join(root, strings.ReplaceAll(pkg.Name, "/", "-")+"-")
	at, _ := slices.BinarySearch(archives, start)
	for ; at < len(archives) && strings.HasPrefix(archives[at], start); at++ {
		source := archives[at][len(start):]
		if !textmatch.HasAnyPrefix(source, "npm-"+pkg.Version+"-", "patch-", "http", "git", "file-") || fmt.Sprintf("%x", sha512.Sum512(hostpath.Head(archives[at], 1<<30))) != pkg.Hash {
			continue
		}
		s.Link(root, berryFolder+"/cache", filepath.Base(archives[at]))
		// The checkout's .pnp.cjs knows it by the place that it has outside.
		if moved, ok := strings.CutPrefix(root, s.Home+"/"); ok {
			s.Link(root, moved, filepath.Base(archives[at]))
		}
	}
}
