package java

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
)

// Java's build files name an artifact and give no hash of it. Anyone can write a name, so a download is
// taken only if its origin shows that it is public, or if the project has its hash after all.

// publicVariable lists more repositories whose files any project may have: addresses, or Maven's ids for them.
const publicVariable = "RUNWARRANT_PUBLIC_REPOSITORIES"

var (
	// publicAddresses are the repositories that Maven and Gradle know by themselves.
	publicAddresses = []string{
		"https://repo.maven.apache.org/maven2", "https://repo1.maven.org/maven2", "https://plugins.gradle.org/m2",
		"https://dl.google.com/dl/android/maven2", "https://maven.google.com", "https://services.gradle.org/distributions",
	}
	// impliedGroups are what Maven and Gradle fetch for any project, with no word of it in the project's files.
	impliedGroups = []string{"org/apache/maven", "org/codehaus/plexus", "org/junit", "org/jacoco", "org/jetbrains/kotlin"}
)

// isPublic reports whether an address lies in a public repository.
func isPublic(c ecosystem.Caller, address string) bool {
	return slices.ContainsFunc(slices.Concat(publicAddresses, declaredPublic(c)), func(repository string) bool {
		return strings.HasPrefix(address+"/", strings.TrimSuffix(repository, "/")+"/")
	})
}

func declaredPublic(c ecosystem.Caller) []string {
	return strings.Fields(strings.ReplaceAll(c.Env[publicVariable], ",", " "))
}

// seedArtifacts takes what the build files mention, what the POMs of those mention, and so on, in all versions.
func seedArtifacts(s *ecosystem.Seeder, buildFiles [][]byte) {
	maven, gradle := openMavenCache(s), openGradleCache(s, buildFiles)
	var queue []coordinates
	for _, data := range buildFiles {
		queue = append(queue, mentionedArtifacts(data)...)
		seedWrapper(s, data)
	}
	queue = append(queue, impliedArtifacts(maven.root, gradle.root)...)
	seen := map[coordinates]bool{}
	for ; len(queue) > 0 && s.Err == nil; queue = queue[1:] {
		a := coordinates{Group: strings.ReplaceAll(queue[0].Group, "/", "."), Name: queue[0].Name}
		if seen[a] || !a.isPlain() {
			continue
		}
		seen[a] = true
		fromMaven, withheldByMaven := maven.take(a)
		fromGradle, withheldByGradle := gradle.take(a)
		for _, file := range slices.Concat(fromMaven, fromGradle) {
			if filepath.Ext(file) == ".pom" {
				queue = append(queue, mentionedArtifacts(hostpath.Head(file, 4<<20))...)
			}
		}
		if (withheldByMaven || withheldByGradle) && len(fromMaven)+len(fromGradle) == 0 {
			s.Withhold(a.Group + ":" + a.Name)
		}
	}
	gradle.takeIndexes()
}

func impliedArtifacts(mavenRoot, gradleRoot string) (artifacts []coordinates) {
	for _, group := range impliedGroups {
		_ = overlay.Walk(filepath.Join(mavenRoot, group), func(name string, _ fs.DirEntry) error {
			if artifact := filepath.Dir(filepath.Dir(name)); strings.HasSuffix(name, ".pom") {
				artifacts = append(artifacts, coordinates{Group: filepath.Join(group, filepath.Dir(artifact)), Name: filepath.Base(artifact)})
			}
			return nil
		})
		for _, dir := range hostpath.Glob(gradleRoot, gradleFiles+strings.ReplaceAll(group, "/", ".")+"*/*") {
			artifacts = append(artifacts, coordinates{Group: filepath.Base(filepath.Dir(dir)), Name: filepath.Base(dir)})
		}
	}
	return artifacts
}

// filesOf lists some files in an artifact's folder, and has the seeding done again when a version is added.
func filesOf(s *ecosystem.Seeder, artifact, pattern string) []string {
	if !s.Finds(artifact) {
		return nil
	}
	s.Watch(artifact)
	return hostpath.Glob(artifact, pattern)
}
