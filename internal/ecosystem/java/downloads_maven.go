package java

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/secretfile"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

const mavenRepository = ".m2/repository"

var (
	localRepository = textmatch.Pattern(`<localRepository>\s*([^<]+?)\s*</localRepository>`)
	remote          = textmatch.Pattern(`(?s)<(?:mirror|repository|pluginRepository)>.*?</(?:mirror|repository|pluginRepository)>`)
	remoteID        = textmatch.Pattern(`<id>\s*([^<]+?)\s*</id>`)
	remoteAddress   = textmatch.Pattern(`<url>\s*([^<]+?)\s*</url>`)
)

// mavenCache is the user's local repository. It records each file's origin by the id of a remote one.
type mavenCache struct {
	seeder *ecosystem.Seeder
	root   string
	// public holds the ids that stand for public repositories.
	public map[string]bool
}

func openMavenCache(s *ecosystem.Seeder) mavenCache {
	file := filepath.Join(s.Home, ".m2/settings.xml")
	s.Watch(file)
	settings := secretfile.WithoutComments(string(hostpath.Head(file, 1<<20)))
	c := mavenCache{seeder: s, root: filepath.Join(s.Home, mavenRepository), public: map[string]bool{"central": true}}
	if m := localRepository().FindStringSubmatch(settings); m != nil {
		c.root = strings.ReplaceAll(m[1], "${user.home}", s.Home)
	}
	// Companies' settings often give the id "central" to a server of their own.
	for _, entry := range remote().FindAllString(settings, -1) {
		if id, address := remoteID().FindStringSubmatch(entry), remoteAddress().FindStringSubmatch(entry); id != nil && address != nil {
			wasPublic, isKnown := c.public[id[1]]
			c.public[id[1]] = isPublic(s.Caller, address[1]) && (wasPublic || !isKnown)
		}
	}
	for _, id := range declaredPublic(s.Caller) {
		c.public[id] = true
	}
	return c
}

// take gives the files of an artifact that it took, and whether it withheld a download.
func (c mavenCache) take(a coordinates) (taken []string, withheld bool) {
	dir := filepath.Join(c.root, strings.ReplaceAll(a.Group, ".", "/"), a.Name)
	// By the files' names, since an artifact's path may also be the start of a group's.
	for _, file := range filesOf(c.seeder, dir, "*/"+a.Name+"-*.{pom,jar,zip,exe,aar,module,xml,gz}") {
		switch origins := originsOf(file); {
		case slices.Contains(origins, ""):
			// What `mvn install` put there is another project's code, or an old copy of this one.
		case slices.ContainsFunc(origins, func(id string) bool { return c.public[id] }) || isOfDistribution(file):
			c.link(file)
			taken = append(taken, file)
		default:
			withheld = true
		}
	}
	for _, file := range hostpath.Glob(dir, "{,*/}maven-metadata*.xml") {
		if id := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), "maven-metadata-"), ".xml"); c.public[id] || isOfDistribution(file) {
			c.link(file)
		}
	}
	return taken, withheld
}

// link follows links, of which distributions make their repositories.
func (c mavenCache) link(file string) {
	c.seeder.LinkTarget(c.root, mavenRepository, file[len(c.root)+1:])
}

// isOfDistribution tells the system's own files, which every sandbox sees anyway.
func isOfDistribution(file string) bool { return hostpath.Under(hostpath.Resolved(file), "/usr/share") }

func originsOf(file string) (ids []string) {
	for line := range strings.FieldsSeq(string(hostpath.Head(filepath.Join(filepath.Dir(file), "_remote.repositories"), 64<<10))) {
		if id, ok := strings.CutPrefix(line, filepath.Base(file)+">"); ok {
			ids = append(ids, strings.TrimSuffix(id, "="))
		}
	}
	return ids
}
