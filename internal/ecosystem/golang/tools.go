package golang

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/secretfile"
)

// releaseNames is what asdf and mise call Go.
const releaseNames = "{go,golang}"

func tools() ecosystem.Tools {
	return ecosystem.Tools{
		Toolchain: ecosystem.Toolchain{Programs: "go gofmt", Debian: "golang"},

		WithSubcommands: []string{"go"},

		Variables: []string{
			"GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "GOAMD64", "GOARM64", "GOPRIVATE", "GONOSUMDB", "GONOPROXY", "GOSUMDB", "GOINSECURE",
			"CGO_ENABLED", "CGO_CFLAGS", "CGO_CXXFLAGS", "CGO_CPPFLAGS", "CGO_LDFLAGS", "GOENV_VERSION", "ASDF_GOLANG_MOD_VERSION_ENABLED",
		},
		Installations: []string{"GOROOT"},
		Consulted:     []string{"GOENV", "GOPATH", "GOMODCACHE", "GOPROXY"},
		Stored:        func(c ecosystem.Caller) map[string]string { return ecosystem.ReadSettings(goEnvFile(c)) },
		Managers:      []ecosystem.Manager{ecosystem.VersionManager("GOENV_ROOT", ".goenv")},
		NotRegistries: []string{"golang"},
		Registries: []ecosystem.Registry{{
			Name: "go", Programs: []string{"go"}, Ask: askGo, Variables: []string{"GO"},
			Files:   func(c ecosystem.Caller) []string { return []string{goEnvFile(c)} },
			Mirrors: func(c ecosystem.Caller) []string { return splitProxies(goSettings(c)["GOPROXY"]) },
		}},
		Layout:  ecosystem.Layout{ReleaseMarks: []string{"pkg/tool"}, Harmless: []string{"go.env"}},
		Prepare: keepOutModules,
		Show: func(f ecosystem.Finder) {
			f.Watch(goEnvFile(f.Caller))
			showDownloadedReleases(f)
			if proxy := goSettings(f.Caller)["GOPROXY"]; proxy != "" {
				f.Setenv("GOPROXY", secretfile.WithoutLogins(proxy))
			}
		},
	}
}

func goEnvFile(c ecosystem.Caller) string { return c.Dir("GOENV", ".config/go/env") }

// goSettings is what `go env -w` stored, overridden by the environment.
func goSettings(c ecosystem.Caller) map[string]string {
	settings := ecosystem.ReadSettings(goEnvFile(c))
	for name, value := range c.Env {
		if strings.HasPrefix(name, "GO") && value != "" {
			settings[name] = value
		}
	}
	return settings
}

func goModules(c ecosystem.Caller) string {
	settings := goSettings(c)
	first, _, _ := strings.Cut(settings["GOPATH"], ":")
	return cmp.Or(settings["GOMODCACHE"], filepath.Join(cmp.Or(first, filepath.Join(c.Home, "go")), "pkg/mod"))
}

// goModuleCaches lists where the user's modules may be: asdf gives each release of Go a GOPATH of its own.
func goModuleCaches(c ecosystem.Caller) []string {
	caches := []string{goModules(c)}
	for _, release := range c.Releases(releaseNames) {
		caches = append(caches, filepath.Join(release, "packages/pkg/mod"))
	}
	return caches
}

// keepOutModules hides other projects' code that lies inside a release, and leads go to the repository's own cache.
func keepOutModules(f ecosystem.Finder) {
	for _, release := range f.Releases(releaseNames) {
		f.KeepOut(filepath.Join(release, "packages/pkg"))
		f.KeepOut(filepath.Join(release, "packages/src"))
		f.Setenv("GOMODCACHE", filepath.Join(f.Home, moduleCache))
	}
}

// showDownloadedReleases puts on PATH the releases of Go that the go command has downloaded
// into its module cache. It looks there for go1.N.P before it asks the network.
func showDownloadedReleases(f ecosystem.Finder) {
	if f.LookPath("go") == "" || goSettings(f.Caller)["GOTOOLCHAIN"] == "local" {
		return
	}
	const start = "toolchain@v0.0.1-"
	end := "." + runtime.GOOS + "-" + runtime.GOARCH
	links := filepath.Join(f.RealHome, ".go-releases")
	for _, cache := range goModuleCaches(f.Caller) {
		dir := filepath.Join(cache, "golang.org")
		f.Watch(dir)
		for _, root := range hostpath.Glob(dir, start+"go*"+end) {
			name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(root), start), end)
			f.ShowFolder(root)
			f.Link(filepath.Join(links, name), filepath.Join(root, "bin/go"))
			f.AddToPath(links)
		}
	}
}

func splitProxies(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '|' })
}

func askGo(ctx context.Context, c ecosystem.Caller, program string) ([]string, error) {
	// Without the second, go starts its telemetry process, which outlives the question.
	out, err := c.Output(ctx, []string{"GOTOOLCHAIN=local", "GO_TELEMETRY_CHILD=2"}, program, "env", "GOPROXY", "GOSUMDB")
	if err != nil {
		return nil, err
	}
	proxies, sums, _ := strings.Cut(string(out), "\n")
	var addresses []string
	for _, proxy := range splitProxies(proxies) {
		if !strings.Contains(proxy, "://") && strings.ContainsAny(proxy, ".:") {
			proxy = "https://" + proxy
		}
		addresses = append(addresses, proxy)
	}
	// GOSUMDB is "off", NAME, NAME+KEY or NAME+KEY URL.
	switch fields := strings.Fields(sums); {
	case len(fields) == 2:
		addresses = append(addresses, fields[1])
	case len(fields) == 1 && fields[0] != "off":
		name, _, _ := strings.Cut(fields[0], "+")
		addresses = append(addresses, "https://"+name)
	}
	return addresses, nil
}
