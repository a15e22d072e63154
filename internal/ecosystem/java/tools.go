package java

import (
	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

func tools() ecosystem.Tools {
	return ecosystem.Tools{
		Toolchain: ecosystem.Toolchain{Programs: "java javac mvn gradle", Debian: "default-jdk-headless maven gradle"},

		WithSubcommands: []string{"mvn"},

		Variables:     []string{"JENV_VERSION"},
		Installations: []string{"JAVA_HOME", "M2_HOME", "MAVEN_HOME", "GRADLE_HOME", "ANDROID_HOME"},
		Consulted:     []string{"GRADLE_USER_HOME", publicVariable},
		Managers: []ecosystem.Manager{
			ecosystem.VersionManager("JENV_ROOT", ".jenv"),
			{Variable: "SDKMAN_DIR", Parts: []string{"bin", "src", "ext", "libexec", "contrib", "candidates", "etc/config", "var/{platform,candidates,version,delay_upgrade}"}},
		},
		NotRegistries: []string{"maven", "gradle"},
		Layout: ecosystem.Layout{
			ReleaseMarks: []string{"lib/modules"}, BuiltTypes: []string{".jar"}, CredentialFiles: []string{"settings-security.xml"},
			StandIns: map[string]string{"settings.xml": "<settings/>\n"},
		},
	}
}
