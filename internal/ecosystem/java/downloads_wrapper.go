package java

import (
	"crypto/md5"
	"math/big"
	"path"
	"path/filepath"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

var (
	distribution = textmatch.Pattern(`(?m)^distributionUrl\s*=\s*(\S+/\w[\w.-]*\.zip)`)
	mavenRelease = textmatch.Pattern(`^apache-maven-\d[\d.]*(?:-(?:alpha|beta|rc)-\d+)?-bin$|^maven-mvnd-\d[\d.]*-linux-\w+$`)
)

// seedWrapper takes the release of Gradle or Maven that the project's wrapper script downloads.
// A company's own build of one holds its settings, and so is private like any other download.
func seedWrapper(s *ecosystem.Seeder, properties []byte) {
	m := distribution().FindSubmatch(properties)
	if m == nil {
		return
	}
	address := strings.ReplaceAll(string(m[1]), `\`, "")
	release := strings.TrimSuffix(path.Base(address), ".zip")
	take := func(root, usual, name string) {
		switch name = "wrapper/dists/" + name; {
		case !s.Finds(filepath.Join(root, name)):
		case isPublic(s.Caller, address):
			s.Link(root, usual, name)
		default:
			s.Withhold(release)
		}
	}
	// Gradle names a folder after the address that filled it.
	sum := md5.Sum([]byte(address))
	take(s.Dir("GRADLE_USER_HOME", ".gradle"), ".gradle", release+"/"+new(big.Int).SetBytes(sum[:]).Text(36))
	if mavenRelease().MatchString(release) {
		take(filepath.Join(s.Home, ".m2"), ".m2", release)
		take(filepath.Join(s.Home, ".m2"), ".m2", strings.TrimSuffix(release, "-bin"))
	}
}
