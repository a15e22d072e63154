package toolchain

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
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/manifest"
	"github.com/runwarrant/runwarrant/internal/memo"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

const npmCache, pnpmStore, berryFolder = ".npm/_cacache", ".local/share/pnpm/store", ".yarn/berry"

// integrity splits the first hash of a subresource-integrity string into its algorithm and hex digits.
func integrity(text string) (algorithm, digits string, ok bool) {
	first, _, _ := strings.Cut(text, " ")
	algorithm, encoded, _ := strings.Cut(first, "-")
	sum, err := base64.StdEncoding.DecodeString(encoded)
	return algorithm, hex.EncodeToString(sum), err == nil && len(sum) >= 20 && strings.HasPrefix(algorithm, "sha") && !strings.Contains(algorithm, "/")
}

func (s *seeder) npmSetting(key string) string {
	if s.npm == nil {
		s.npm = s.npmSettings()
	}
	if rest, ok := strings.CutPrefix(s.npm[key], "~/"); ok {
		return filepath.Join(s.home, rest)
	}
	return s.npm[key]
}

// npmContent takes one item of npm's cache, which is kept by its hash.
func (s *seeder) npmContent(root, hash string) bool {
	algorithm, digits, ok := integrity(hash)
	if !ok {
		return false
	}
	name := filepath.Join("content-v2", algorithm, digits[:2], digits[2:4], digits[4:])
	if ok = s.watch(filepath.Join(root, name)); ok {
		s.take(root, npmCache, name, lend)
	}
	return ok
}

func (s *seeder) npmPackage(pkg manifest.Package) {
	root := filepath.Join(cmp.Or(s.npmSetting("cache"), filepath.Join(s.home, ".npm")), "_cacache")
	if !s.npmContent(root, pkg.Hash) || pkg.Source != "" {
		return
	}
	// With no address in the lock file, npm needs the registry's answers too. They are kept by address.
	if s.npmIndex == nil {
		s.npmIndex = readNpmIndex(root)
	}
	for _, address := range s.npmIndex.addresses[pkg.Hash] {
		page, _, _ := strings.Cut(address, "/-/")
		if at := strings.LastIndex(page, "/@"); at >= 0 {
			page = page[:at+1] + strings.Replace(page[at+1:], "/", "%2f", 1)
		}
		for _, key := range []string{address, page} {
			bucket := digest.Hex([]byte(key))
			s.take(root, npmCache, filepath.Join("index-v5", bucket[:2], bucket[2:4], bucket[4:]), copyFile)
			for _, hash := range s.npmIndex.hashes[key] {
				s.npmContent(root, hash)
			}
		}
	}
}

// npmIndex relates the keys of npm's cache to the hashes of their content.
type npmIndex struct{ addresses, hashes map[string][]string }

func readNpmIndex(root string) *npmIndex {
	index := &npmIndex{map[string][]string{}, map[string][]string{}}
	for _, bucket := range glob(root, "index-v5/*/*/*") {
		for line := range strings.Lines(string(head(bucket, 1<<20))) {
			var entry struct{ Key, Integrity string }
			if _, text, _ := strings.Cut(line, "\t"); json.Unmarshal([]byte(text), &entry) == nil && !holdsCredential(entry.Key) {
				index.addresses[entry.Integrity] = append(index.addresses[entry.Integrity], entry.Key)
				index.hashes[entry.Key] = append(index.hashes[entry.Key], entry.Integrity)
			}
		}
	}
	return index
}

// pnpmPackage takes a package's list of files from pnpm's store, and the files.
func (s *seeder) pnpmPackage(pkg manifest.Package) {
	_, digits, ok := integrity(pkg.Hash)
	if !ok {
		return
	}
	root := cmp.Or(s.npmSetting("store-dir"), filepath.Join(s.dir("PNPM_HOME", ".local/share/pnpm"), "store"))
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
		if file := filepath.Join(root, layout, list); !s.watch(file) || !memo.Load(file, &index) {
			continue
		}
		s.take(root, pnpmStore, filepath.Join(layout, list), lend)
		for _, file := range index.Files {
			if _, digits, ok := integrity(file.Integrity); ok {
				name := filepath.Join(layout, "files", digits[:2], digits[2:])
				if file.Mode&0o111 != 0 {
					name += "-exec"
				}
				s.take(root, pnpmStore, name, lend)
			}
		}
	}
}

func (s *seeder) yarnPackage(pkg manifest.Package) {
	const usual = ".cache/yarn"
	root := s.dir("YARN_CACHE_FOLDER", usual)
	name := "v6/npm-" + strings.ReplaceAll(pkg.Name+"-"+pkg.Version, "/", "-") + "-" + pkg.Hash + "-integrity"
	if pkg.Hash != "" && s.watch(filepath.Join(root, name)) {
		s.take(root, usual, name, lend)
	}
}

// berryPackage takes the archive that Yarn 2 and later run a package from.
func (s *seeder) berryPackage(pkg manifest.Package) {
	global := filepath.Join(s.home, berryFolder)
	if s.env["XDG_DATA_HOME"] != "" {
		global = s.dir("", ".local/share/yarn/berry")
	}
	root := filepath.Join(cmp.Or(s.env["YARN_GLOBAL_FOLDER"], global), "cache")
	s.watched[root] = hostpath.StampOf(root)
	archives := s.rootsOf(berryFolder, func() []string { return slices.Sorted(slices.Values(glob(root, "*.zip"))) })
	// The rest of a name depends on where the package came from.
	start := filepath.Join(root, strings.ReplaceAll(pkg.Name, "/", "-")+"-")
	at, _ := slices.BinarySearch(archives, start)
	for ; at < len(archives) && strings.HasPrefix(archives[at], start); at++ {
		source := archives[at][len(start):]
		if !textmatch.HasAnyPrefix(source, "npm-"+pkg.Version+"-", "patch-", "http", "git", "file-") || fmt.Sprintf("%x", sha512.Sum512(head(archives[at], 1<<30))) != pkg.Hash {
			continue
		}
		s.take(root, berryFolder+"/cache", filepath.Base(archives[at]), lend)
		// The checkout's .pnp.cjs knows it by the place that it has outside.
		if moved, ok := strings.CutPrefix(root, s.home+"/"); ok {
			s.take(root, moved, filepath.Base(archives[at]), lend)
		}
	}
}
