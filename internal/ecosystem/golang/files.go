package golang

import (
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

func files() ecosystem.Files {
	return ecosystem.Files{
		Languages:            []ecosystem.Language{language()},
		ExpectedFolders:      "testdata",
		Compiled:             ".go",
		Configs:              "staticcheck.conf",
		ConfigStems:          ".golangci",
		Manifests:            "go.mod go.sum go.work go.work.sum",
		Locks:                []ecosystem.Lock{ecosystem.LockFile("go.sum", "go.mod", " h1:"), ecosystem.LockFile("go.work.sum", "go.work", " h1:")},
		SwappedTestLibraries: swappedTestLibraries,
		IsVendored:           func(file string) bool { return strings.HasPrefix(file, "vendor/") },
	}
}
