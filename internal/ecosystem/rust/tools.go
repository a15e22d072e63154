package rust

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/secretfile"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

func tools() ecosystem.Tools {
	return ecosystem.Tools{
		Toolchain: ecosystem.Toolchain{Programs: "cargo rustc", Debian: "cargo rustc"},

		WithSubcommands: []string{"cargo"},

		Variables:     []string{"RUSTUP_TOOLCHAIN", "RUSTFLAGS"},
		Authorities:   []string{"CARGO_HTTP_CAINFO"},
		Consulted:     []string{"CARGO_HOME"},
		Managers:      []ecosystem.Manager{{Command: "cargo", Variable: "RUSTUP_HOME", Usual: ".rustup", Parts: []string{"toolchains", "settings.toml"}}},
		NotRegistries: []string{"crates"},
		Registries: []ecosystem.Registry{{
			Name: "cargo", Programs: []string{"cargo"}, Ask: askCargo, Variables: []string{"CARGO_"},
			Files:   func(c ecosystem.Caller) []string { return append(cargoFiles(c), cargoIndexes(c)...) },
			Mirrors: func(c ecosystem.Caller) []string { return cargoConfig(c).values },
		}},
		Prepare: keepOutCrates,
		Show: func(f ecosystem.Finder) {
			makeRustupFolders(f)
			config := cargoConfig(f.Caller)
			f.Settings(".cargo/config.toml", config.text, cargoFiles(f.Caller)...)
			for _, value := range config.values {
				f.ShowCertificates(value)
			}
		},
	}
}

func cargoHome(c ecosystem.Caller) string { return c.Dir("CARGO_HOME", ".cargo") }

func cargoFiles(c ecosystem.Caller) []string {
	return []string{filepath.Join(cargoHome(c), "config"), filepath.Join(cargoHome(c), "config.toml")}
}

func cargoIndexes(c ecosystem.Caller) []string {
	return hostpath.Glob(cargoHome(c), "registry/index/*/config.json")
}

// cargoHomes lists where the user's crates may be: asdf gives each release a home of its own.
func cargoHomes(c ecosystem.Caller) []string {
	return append([]string{cargoHome(c)}, c.Releases("rust")...)
}

// keepOutCrates hides other projects' code that lies inside a release, and leads cargo to the repository's own caches.
func keepOutCrates(f ecosystem.Finder) {
	for _, release := range f.Releases("rust") {
		if info, err := os.Lstat(release); err != nil || !info.IsDir() {
			continue
		}
		for _, name := range []string{"registry", "git"} {
			own := filepath.Join(f.RealHome, ".cargo", name)
			f.KeepOut(filepath.Join(release, name))
			f.Link(filepath.Join(release, name), own)
			f.Write(filepath.Join(own, ".keep"), "\n")
		}
	}
}

// makeRustupFolders gives rustup its working folders. It makes those that are missing, which only the home folder would allow.
func makeRustupFolders(f ecosystem.Finder) {
	root := hostpath.Resolved(f.Env["RUSTUP_HOME"])
	isMoved := filepath.IsAbs(root) && hostpath.IsDir(root) && f.LookPath("cargo") != ""
	if !isMoved || f.IsShown(root) {
		return
	}
	for _, name := range []string{"update-hashes", "downloads", "tmp"} {
		f.Write(filepath.Join(root, name, ".keep"), "\n")
	}
}

// sources is the caller's choice of where crates come from. It matters with no network too: it names the cache's folders.
type sources struct {
	// text is a file of settings with no credential, and values are all its values.
	text   string
	values []string
}

func cargoConfig(c ecosystem.Caller) (s sources) {
	keep := func(table string, settings map[string]any) {
		s.text += "[" + table + "]\n"
		for _, key := range []string{"replace-with", "registry", "index", "protocol", "cainfo", "directory", "local-registry"} {
			if value, isText := settings[key].(string); isText {
				s.text += fmt.Sprintf("%s = %q\n", key, secretfile.WithoutLogins(value))
				s.values = append(s.values, secretfile.WithoutLogins(value))
			}
		}
	}
	for _, path := range cargoFiles(c) {
		var config struct {
			Source, Registries map[string]map[string]any
			HTTP               map[string]any
		}
		_ = toml.Unmarshal(ecosystem.Clean(hostpath.Head(path, 1<<20)), &config) // Cargo will say what is wrong with it.
		for _, name := range slices.Sorted(maps.Keys(config.Source)) {
			keep("source."+tomlKey(name), config.Source[name])
		}
		for _, name := range slices.Sorted(maps.Keys(config.Registries)) {
			keep("registries."+tomlKey(name), config.Registries[name])
		}
		if config.HTTP != nil {
			keep("http", config.HTTP)
		}
		if s.text != "" {
			break // cargo reads only the first
		}
	}
	return s
}

var bareKey = textmatch.Pattern(`^[\w-]+$`)

func tomlKey(name string) string {
	if bareKey().MatchString(name) {
		return name
	}
	return strconv.Quote(secretfile.WithoutLogins(name))
}

func askCargo(ctx context.Context, c ecosystem.Caller, program string) ([]string, error) {
	config := cargoConfig(c)
	var addresses []string
	for _, value := range config.values { // What is no URL is dropped later.
		addresses = append(addresses, strings.TrimPrefix(value, "sparse+"))
	}
	if !strings.Contains(config.text, "replace-with") {
		index, err := cargoDefault(ctx, c, program)
		if err != nil {
			return nil, err
		}
		// Its downloads come from a sibling host.
		_, domain, _ := strings.Cut(index, ".")
		addresses = append(addresses, "https://"+index, "https://*."+domain)
	}
	// An index says where its downloads are, in a file that cargo keeps under the index's host.
	known := strings.Join(addresses, " ")
	for _, path := range cargoIndexes(c) {
		var index struct{ DL string }
		name := filepath.Base(filepath.Dir(path))
		if at := strings.LastIndexByte(name, '-'); at > 0 && strings.Contains(known, "//"+name[:at]) && ecosystem.LoadJSON(path, &index) {
			addresses = append(addresses, index.DL)
		}
	}
	return addresses, nil
}

// cargoDefault finds cargo's built-in index, which no command prints, by being its proxy for one request.
func cargoDefault(ctx context.Context, c ecosystem.Caller, program string) (string, error) {
	dir, err := hostpath.TempDir("runwarrant-cargo")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	manifest := filepath.Join(dir, "Cargo.toml")
	if err := os.WriteFile(manifest, []byte("[package]\nname='p'\nversion='0.0.0'\n[lib]\npath='p.rs'\n[dependencies]\nd='1'\n"), 0o600); err != nil {
		return "", err
	}
	asked := make(chan string, 1)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	proxy := http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case asked <- r.Host:
		default:
		}
		w.WriteHeader(http.StatusForbidden)
	})}
	go func() { _ = proxy.Serve(listener) }()
	defer proxy.Close()
	env := []string{"CARGO_HOME=" + dir, "CARGO_HTTP_PROXY=http://" + listener.Addr().String(), "CARGO_NET_RETRY=0", "CARGO_NET_OFFLINE=false", "no_proxy=", "NO_PROXY="}
	_, err = c.Output(ctx, env, program, "generate-lockfile", "--manifest-path", manifest)
	select {
	case host := <-asked:
		return host, nil
	default:
		return "", cmp.Or(err, errors.New("cargo asked for nothing"))
	}
}
