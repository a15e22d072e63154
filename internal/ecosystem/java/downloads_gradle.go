package java

import (
	"crypto/sha512"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

const (
	gradleModules = ".gradle/caches/modules-2"
	// gradleFiles holds each download at GROUP/NAME/VERSION/SHA1/FILE.
	gradleFiles = "files-2.1/"
	// addressIndex says where each download came from. Gradle does not need it offline.
	addressIndex = "resource-at-url.bin"
)

// verifiedHash is one in gradle/verification-metadata.xml. SHA-1 does not count: it is in the cache's own paths.
var verifiedHash = textmatch.Pattern(`<(?:sha256|sha512|also-trust)\s+value="([0-9a-f]{64,128})"`)

// gradleCache is the user's cache of modules. Files go by their paths in it.
type gradleCache struct {
	seeder *ecosystem.Seeder
	root   string
	// metadata are its folders of indexes, one for each format.
	metadata []string
	// public holds files, and verified the hashes that the project has.
	public, verified, taken map[string]bool
}

func openGradleCache(s *ecosystem.Seeder, buildFiles [][]byte) gradleCache {
	root := filepath.Join(s.Dir("GRADLE_USER_HOME", ".gradle"), "caches/modules-2")
	c := gradleCache{seeder: s, root: root, metadata: hostpath.Glob(root, "metadata-*"), public: map[string]bool{}, verified: map[string]bool{}, taken: map[string]bool{}}
	for _, dir := range c.metadata {
		for file, address := range downloadsIn(readIndex(s, filepath.Join(dir, addressIndex))) {
			c.public[file] = c.public[file] || isPublic(s.Caller, address)
		}
	}
	for _, data := range buildFiles {
		for _, m := range verifiedHash().FindAllSubmatch(data, -1) {
			c.verified[string(m[1])] = true
		}
	}
	return c
}

func readIndex(s *ecosystem.Seeder, file string) []byte {
	s.Watch(file)
	return hostpath.Head(file, 1<<30)
}

// take gives the files of an artifact that it took, and whether it withheld one.
func (c gradleCache) take(a coordinates) (taken []string, withheld bool) {
	versions := map[string]bool{}
	var privatelyDescribed []string
	for _, file := range filesOf(c.seeder, filepath.Join(c.root, gradleFiles, a.Group, a.Name), "*/*/*") {
		name, version := file[len(c.root)+1:], filepath.Base(filepath.Join(file, "../.."))
		if c.public[name] || c.isVerified(file) {
			c.seeder.Link(c.root, gradleModules, name)
			c.taken[name], versions[version], taken = true, true, append(taken, file)
			continue
		}
		withheld = true
		if slices.Contains([]string{".pom", ".module", ".xml"}, filepath.Ext(file)) {
			privatelyDescribed = append(privatelyDescribed, version)
		}
	}
	// A version's descriptors are its POMs as Gradle parsed them, so they come only if all of those did.
	for _, version := range privatelyDescribed {
		delete(versions, version)
	}
	for version := range versions {
		for _, dir := range c.metadata {
			c.seeder.Copy(c.root, gradleModules, filepath.Join(filepath.Base(dir), "descriptors", a.Group, a.Name, version))
		}
	}
	return taken, withheld
}

func (c gradleCache) isVerified(file string) bool {
	if len(c.verified) == 0 {
		return false
	}
	data := hostpath.Head(file, 1<<30)
	return c.verified[digest.Hex(data)] || c.verified[fmt.Sprintf("%x", sha512.Sum512(data))]
}

// takeIndexes gives Gradle the way to what was taken, without the names and addresses of the rest.
func (c gradleCache) takeIndexes() {
	for _, dir := range c.metadata {
		for _, file := range hostpath.Glob(dir, "module-*.bin") {
			index := readIndex(c.seeder, file)
			blankPlaces(index, func(place string) bool {
				_, name, _ := strings.Cut(place, gradleFiles)
				return !c.taken[gradleFiles+name]
			})
			c.seeder.Write(filepath.Join(gradleModules, file[len(c.root)+1:]), index)
		}
	}
}
