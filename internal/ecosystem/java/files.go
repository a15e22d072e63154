package java

import (
	"path"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

func files() ecosystem.Files {
	return ecosystem.Files{
		Languages: ecosystem.PlainLanguages(".java .kt .scala .groovy", ecosystem.Language{TestNames: `(Tests?|TestCase|IT)$`}),
		Compiled:  ".java",
		Configs:   "junit-platform.properties maven.config jvm.config testng.xml",
		IsConfig: func(file string) bool {
			return ecosystem.LiesIn(file, "buildsrc build-logic") || strings.HasSuffix(file, ".mvn/extensions.xml")
		},
		Graft: graftOf,
		Manifests: "pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts gradle.lockfile " +
			"libs.versions.toml verification-metadata.xml gradle-wrapper.properties maven-wrapper.properties",
		Locks:  []ecosystem.Lock{ecosystem.LockFile("gradle.lockfile", "build.gradle build.gradle.kts", "Gradle generated file")},
		Litter: ".gradle",
		IsLitter: func(entry ecosystem.NewEntry) bool {
			return entry.IsBuildFolder("target", "pom.xml", "build.sbt", "project.clj")
		},
	}
}

func graftOf(file string) func(code, donor []byte) []byte {
	switch name := path.Base(file); {
	case name == "pom.xml":
		return graftPOM
	case name == "gradle.properties", path.Ext(strings.TrimSuffix(name, ".kts")) == ".gradle":
		return graftGradleScript
	}
	return nil
}
