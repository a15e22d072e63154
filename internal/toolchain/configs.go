package toolchain

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

var (
	login = textmatch.Pattern(`://[^/\s"]+@`)
	// yarnRegistry matches the lines of .yarnrc and .yarnrc.yml that name one.
	yarnRegistry = textmatch.Pattern(`(?m)^"?(?:registry|@[\w.-]+:registry|npmRegistryServer"?:)"? .*`)

	// npmKeys and pipKeys are the settings that say where packages come from and how they are laid out.
	npmKeys = []string{
		"registry", "cafile", "strict-ssl", "replace-registry-host", "omit-lockfile-registry-resolved", "legacy-peer-deps",
		"ignore-scripts", "audit", "fund", "nodedir",
	}
	pipKeys   = []string{"index-url", "extra-index-url", "find-links", "no-index", "trusted-host", "cert"}
	uvIndexes = []string{"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"}
	// registryVariables are the others that hold an address.
	registryVariables = []string{"COREPACK_NPM_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER"}
	// authorities name the certificates that the caller trusts.
	authorities = []string{
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
		"GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
	}
)

func withoutLogins(text string) string { return login().ReplaceAllString(text, "://") }

func (u user) npmFiles() []string {
	prefix := filepath.Dir(filepath.Dir(realPath(u.lookPath("node"))))
	return []string{
		filepath.Join(prefix, "etc/npmrc"), filepath.Join(u.dir("", ".config/pnpm"), "rc"),
		cmp.Or(u.env["NPM_CONFIG_USERCONFIG"], u.env["npm_config_userconfig"], filepath.Join(u.home, ".npmrc")),
	}
}

// npmSettings is the caller's npm configuration, credentials and all.
func (u user) npmSettings() map[string]string {
	settings := map[string]string{}
	for _, path := range u.npmFiles() {
		maps.Copy(settings, readSettings(path))
	}
	for name, value := range u.env {
		if key, ok := strings.CutPrefix(strings.ToLower(name), "npm_config_"); ok {
			settings[strings.ReplaceAll(key, "_", "-")] = value
		}
	}
	return settings
}

// npmConfig is the part of it that a sandbox gets. A token that is only the name of a variable is no secret.
func (u user) npmConfig() string {
	settings := u.npmSettings()
	maps.DeleteFunc(settings, func(key, value string) bool {
		named := strings.HasPrefix(key, "//") && strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}")
		return !named && !slices.Contains(npmKeys, key) && (!strings.HasPrefix(key, "@") || !strings.HasSuffix(key, ":registry"))
	})
	return lines(settings)
}

func (u user) yarnFiles() []string {
	return []string{filepath.Join(u.home, ".yarnrc"), filepath.Join(u.home, ".yarnrc.yml")}
}

func (u user) pipFiles() []string {
	return []string{"/etc/pip.conf", filepath.Join(u.home, ".pip/pip.conf"), filepath.Join(u.dir("", ".config/pip"), "pip.conf"), u.env["PIP_CONFIG_FILE"]}
}

func (u user) pipSettings() map[string]string {
	settings := map[string]string{}
	for _, path := range u.pipFiles() {
		for key, value := range readSettings(path) {
			settings[strings.ReplaceAll(key, "_", "-")] = value
		}
	}
	for _, key := range pipKeys {
		settings[key] = cmp.Or(u.env["PIP_"+strings.ToUpper(strings.ReplaceAll(key, "-", "_"))], settings[key])
	}
	maps.DeleteFunc(settings, func(key, value string) bool { return value == "" || !slices.Contains(pipKeys, key) })
	return settings
}

func (u user) cargoHome() string { return u.dir("CARGO_HOME", ".cargo") }

func (u user) cargoFiles() []string {
	return []string{filepath.Join(u.cargoHome(), "config"), filepath.Join(u.cargoHome(), "config.toml")}
}

func (u user) cargoIndexes() []string { return glob(u.cargoHome(), "registry/index/*/config.json") }

// cargoConfig is the caller's choice of sources. It matters with no network too: it names the cache's folders.
func (u user) cargoConfig() string {
	var config strings.Builder
	for _, path := range u.cargoFiles() {
		keep := false
		for line := range strings.Lines(string(head(path, maxScript))) {
			line = strings.TrimSpace(line)
			key, value, _ := strings.Cut(line, "=")
			if strings.HasPrefix(line, "[") {
				if keep = textmatch.ContainsAny(line, "[source.", "[registries.", "[http]"); keep {
					config.WriteString(line + "\n")
				}
			} else if key = strings.TrimSpace(key); keep && slices.Contains([]string{"replace-with", "registry", "index", "protocol", "cainfo", "directory", "local-registry"}, key) {
				config.WriteString(key + " =" + strings.ReplaceAll(value, "'", `"`) + "\n")
			}
		}
		if config.Len() > 0 {
			break // cargo reads only the first
		}
	}
	return withoutLogins(config.String())
}

// registrySettings gives the sandbox's package tools the caller's registries and certificates, and no credentials.
func (s *survey) registrySettings() {
	for _, path := range slices.Concat(s.npmFiles(), s.pipFiles(), s.cargoFiles()) {
		if path != "" {
			s.read[realPath(path)] = hostpath.StampOf(realPath(path))
		}
	}
	pip, cargo := s.pipSettings(), s.cargoConfig()
	configs := map[string]string{".npmrc": s.npmConfig(), ".cargo/config.toml": cargo}
	if len(pip) > 0 {
		configs[".config/pip/pip.conf"] = "[global]\n" + lines(pip)
	}
	if s.lookPath("yarn") != "" {
		for _, path := range s.yarnFiles() {
			s.read[realPath(path)] = hostpath.StampOf(realPath(path))
			configs[filepath.Base(path)] = withoutLogins(strings.Join(yarnRegistry().FindAllString(string(head(path, maxScript)), -1), "\n"))
		}
	}
	for name, text := range configs {
		if text != "" {
			s.contents[filepath.Join(s.realHome, name)] = []byte(text)
		}
	}
	if proxy := s.goSettings()["GOPROXY"]; proxy != "" {
		s.added["GOPROXY"] = withoutLogins(proxy)
	}
	for _, name := range slices.Concat(uvIndexes, registryVariables) {
		if s.env[name] != "" {
			s.added[name] = withoutLogins(s.env[name])
		}
	}
	for _, name := range authorities {
		if s.certificates(s.env[name]) {
			s.added[name] = s.env[name]
		}
	}
	s.certificates(s.npmSettings()["cafile"])
	s.certificates(pip["cert"])
	for _, quoted := range strings.Split(cargo, `"`) {
		s.certificates(quoted)
	}
}

// certificates shows a file or folder of certificates, and reports whether the sandbox has it.
func (s *survey) certificates(path string) bool {
	real, ok := s.reach(path)
	if !ok {
		return false
	}
	isCertificate := func(path string) bool {
		text := string(head(path, 4<<20))
		return strings.Contains(text, "BEGIN CERTIFICATE") && !strings.Contains(text, "PRIVATE KEY")
	}
	switch {
	case sandbox.IsSystem(real):
	case isDir(real):
		for _, entry := range s.readDir(real) {
			if next := filepath.Join(real, entry.Name()); !isDir(next) {
				s.certificates(next)
			}
		}
	case isCertificate(real):
		s.binds[real], s.read[real] = true, hostpath.StampOf(real)
	default:
		return false
	}
	return true
}

func lines(settings map[string]string) string {
	if len(settings) == 0 {
		return ""
	}
	return withoutLogins(strings.Join(pairs(settings), "\n") + "\n")
}
