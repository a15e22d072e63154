package manifest

import (
	"strings"

	"github.com/runwarrant/runwarrant/internal/textmatch"
)

var (
	pomArtifact = textmatch.Pattern(`<groupId>\s*([^<\s]+)\s*</groupId>\s*<artifactId>\s*([\w.-]+)\s*</artifactId>|<artifactId>\s*([\w.-]+)\s*</artifactId>\s*<groupId>\s*([^<\s]+)\s*</groupId>`)
	// gradleArtifact is "group:name", or its parts by key.
	gradleArtifact = textmatch.Pattern(`(?m)(?:^|["'])([\w-]+(?:\.[\w-]+)*):([A-Za-z][\w.-]*)[:"']|group\s*[:=]\s*["']([\w.-]+)["']\s*,\s*name\s*[:=]\s*["']([\w.-]+)["']`)
	gradlePlugin   = textmatch.Pattern(`\bid\s*[(=]?\s*["']([\w-]+(?:\.[\w-]+)+)["']|\bkotlin\("([\w.-]+)"\)`)
)

// Artifact is a Maven artifact, in any version.
type Artifact struct{ Group, Name string }

// JavaArtifacts lists every artifact that a POM or a Gradle file mentions.
func JavaArtifacts(data []byte) (artifacts []Artifact) {
	text := string(data)
	if strings.Contains(text, "<project") {
		// A group given by a property is as a rule the project's own, or its parent's: the first two.
		var own []string
		for _, m := range pomArtifact().FindAllStringSubmatch(text, -1) {
			group, name := m[1]+m[4], m[2]+m[3]
			if !strings.Contains(group, "$") {
				artifacts = append(artifacts, Artifact{group, name})
				own = append(own, group)
				continue
			}
			property := strings.Trim(group, "${}")
			if _, rest, ok := strings.Cut(text, "<"+property+">"); ok {
				group, _, _ = strings.Cut(rest, "<")
				artifacts = append(artifacts, Artifact{group, name})
			}
			for _, group := range own[:min(2, len(own))] {
				artifacts = append(artifacts, Artifact{group, name})
			}
		}
		return artifacts
	}
	for _, m := range gradleArtifact().FindAllStringSubmatch(text, -1) {
		artifacts = append(artifacts, Artifact{m[1] + m[3], m[2] + m[4]})
	}
	for _, m := range gradlePlugin().FindAllStringSubmatch(text, -1) {
		id := m[1]
		if id == "" {
			id = "org.jetbrains.kotlin." + m[2]
		}
		artifacts = append(artifacts, Artifact{id, id + ".gradle.plugin"})
	}
	return artifacts
}
