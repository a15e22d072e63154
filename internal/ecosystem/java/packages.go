package java

import (
	"path"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

func packages() ecosystem.Packages {
	return ecosystem.Packages{
		Downloads: ecosystem.Downloads{
			Caches: []string{mavenRepository, gradleModules}, FromManifests: seedArtifacts, Origins: []string{"_remote.repositories", ".lastUpdated"},
		},
		Builds: ecosystem.Builds{
			Keep: func(o ecosystem.Outputs, name string, isFolder bool) (bool, error) {
				isMavens := isFolder && path.Base(name) == "target" && o.Tracked(path.Join(path.Dir(name), "pom.xml"))
				if !isMavens {
					return false, nil
				}
				return true, o.ForSameTree(name)
			},
			OutputFolders: []string{".gradle"}, SourceTypes: []string{".java"}, CompiledTypes: []string{".class"}, ArchiveTypes: []string{".jar"},
		},
		Adjust: func(s *ecosystem.Stage) {
			if s.IsUsed && !s.Online {
				s.Files[".m2/settings.xml"] = "<settings><offline>true</offline></settings>\n"
				s.Files[".gradle/init.d/offline.gradle"] = "gradle.startParameter.offline = true\n"
			}
		},
		LackSigns: []string{"offline mode", "Could not transfer artifact", "Could not GET"},
	}
}

var (
	pomArtifact = textmatch.Pattern(`<groupId>\s*([^<\s]+)\s*</groupId>\s*<artifactId>\s*([\w.-]+)\s*</artifactId>|<artifactId>\s*([\w.-]+)\s*</artifactId>\s*<groupId>\s*([^<\s]+)\s*</groupId>`)
	// gradleArtifact is "group:name", or its parts by key.
	gradleArtifact = textmatch.Pattern(`(?m)(?:^|["'])([\w-]+(?:\.[\w-]+)*):([A-Za-z][\w.-]*)[:"']|group\s*[:=]\s*["']([\w.-]+)["']\s*,\s*name\s*[:=]\s*["']([\w.-]+)["']`)
	// verifiedComponent is an entry of gradle/verification-metadata.xml.
	verifiedComponent = textmatch.Pattern(`<component\s+group="([\w.-]+)"\s+name="([\w.-]+)"`)
	gradlePlugin      = textmatch.Pattern(`\bid\s*[(=]?\s*["']([\w-]+(?:\.[\w-]+)+)["']|\bkotlin\("([\w.-]+)"\)`)
)

// coordinates is a Maven artifact, in any version.
type coordinates struct{ Group, Name string }

// isPlain reports whether both are safe as names of folders.
func (a coordinates) isPlain() bool {
	return strings.Trim(a.Group, ".") != "" && !strings.HasPrefix(a.Name, ".")
}

// mentionedArtifacts lists every artifact that a POM or a Gradle file mentions.
func mentionedArtifacts(data []byte) (artifacts []coordinates) {
	text := string(data)
	if strings.Contains(text, "<project") {
		// A group given by a property is as a rule the project's own, or its parent's: the first two.
		var own []string
		for _, m := range pomArtifact().FindAllStringSubmatch(text, -1) {
			group, name := m[1]+m[4], m[2]+m[3]
			if !strings.Contains(group, "$") {
				artifacts = append(artifacts, coordinates{group, name})
				own = append(own, group)
				continue
			}
			property := strings.Trim(group, "${}")
			if _, rest, ok := strings.Cut(text, "<"+property+">"); ok {
				group, _, _ = strings.Cut(rest, "<")
				artifacts = append(artifacts, coordinates{group, name})
			}
			for _, group := range own[:min(2, len(own))] {
				artifacts = append(artifacts, coordinates{group, name})
			}
		}
		return artifacts
	}
	for _, m := range verifiedComponent().FindAllStringSubmatch(text, -1) {
		artifacts = append(artifacts, coordinates{m[1], m[2]})
	}
	for _, m := range gradleArtifact().FindAllStringSubmatch(text, -1) {
		artifacts = append(artifacts, coordinates{m[1] + m[3], m[2] + m[4]})
	}
	for _, m := range gradlePlugin().FindAllStringSubmatch(text, -1) {
		id := m[1]
		if id == "" {
			id = "org.jetbrains.kotlin." + m[2]
		}
		artifacts = append(artifacts, coordinates{id, id + ".gradle.plugin"})
	}
	return artifacts
}
