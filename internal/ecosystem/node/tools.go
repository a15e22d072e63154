package node

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/secretfile"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

func tools() ecosystem.Tools {
	return ecosystem.Tools{
		Toolchain: ecosystem.Toolchain{Programs: "node npm npx", Debian: "nodejs npm"},

		WithSubcommands: []string{"npm", "pnpm", "yarn"},

		Variables:   []string{"NODENV_VERSION", "COREPACK_ENABLE_AUTO_PIN", "ASDF_NODEJS_LEGACY_FILE_DYNAMIC_STRATEGY"},
		SearchPaths: []string{"NODE_PATH"},
		Addresses:   []string{"COREPACK_NPM_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER"},
		Authorities: []string{"NODE_EXTRA_CA_CERTS"},
		Consulted:   []string{"NPM_CONFIG_*", "YARN_GLOBAL_FOLDER", "YARN_CACHE_FOLDER"},
		Managers: []ecosystem.Manager{
			ecosystem.VersionManager("NODENV_ROOT", ".nodenv"),
			{Command: "volta", Variable: "VOLTA_HOME", Usual: ".volta", Parts: []string{"tools/image", "tools/user", "tools/shared", "layout.v3", "layout.v4"}},
			{Variable: "NVM_DIR", Usual: ".nvm", Parts: []string{"nvm.sh", "nvm-exec", "alias", "versions"}},
			{Command: "corepack", Variable: "COREPACK_HOME", Usual: ".cache/node/corepack", Parts: []string{"v1", "lastKnownGood.json"}},
			{Command: "pnpm", Variable: "PNPM_HOME", Usual: ".local/share/pnpm", Parts: []string{".tools"}},
			{Variable: "PLAYWRIGHT_BROWSERS_PATH", Usual: ".cache/ms-playwright", Parts: []string{"chromium*", "firefox-*", "webkit-*", "ffmpeg-*"}},
			{Variable: "PUPPETEER_CACHE_DIR", Usual: ".cache/puppeteer"},
			{Variable: "CYPRESS_CACHE_FOLDER", Usual: ".cache/Cypress"},
		},
		NotRegistries: []string{"pnpm"},
		Registries: []ecosystem.Registry{
			{Name: "npm", Programs: []string{"npm", "pnpm"}, Ask: askNpm, Variables: []string{"NPM_CONFIG_"}, Files: npmFiles},
			{
				Name: "yarn", Programs: []string{"yarn"}, Ask: askYarn, Variables: []string{"YARN_", "NPM_CONFIG_"},
				Files: func(c ecosystem.Caller) []string { return append(yarnFiles(c), npmFiles(c)...) },
			},
		},
		Layout: ecosystem.Layout{
			ReleaseFolders: []string{"node-versions"}, PackageFolders: []string{"node_modules"}, WholeFolders: []string{"node_modules", ".pnpm"},
			RuntimeFolders: []string{"node_modules"}, ReleaseMarks: []string{"include/node"}, ProjectPrograms: []string{"node_modules/.bin"},
			ScriptTypes: []string{".js", ".mjs", ".cjs"}, BuiltTypes: []string{".node"}, SelfReferences: []string{"__dir", "import.meta", "require("},
			VersionFiles: []string{".nvmrc"}, CredentialWords: []string{"npmrc", "yarnrc"}, Harmless: []string{".bin", ".pnpm"},
		},
		Show: showRegistries,
	}
}

// showRegistries gives the sandbox the caller's registries and certificates, and no credentials.
func showRegistries(f ecosystem.Finder) {
	f.Settings(".npmrc", npmConfig(f.Caller), npmFiles(f.Caller)...)
	f.ShowCertificates(npmSettings(f.Caller)["cafile"])
	if f.LookPath("yarn") == "" {
		return
	}
	for _, path := range yarnFiles(f.Caller) {
		lines := yarnRegistry().FindAllString(string(hostpath.Head(path, 64<<10)), -1)
		f.Settings(filepath.Base(path), secretfile.WithoutLogins(strings.Join(lines, "\n")), path)
	}
}

var (
	// yarnRegistry matches the lines of .yarnrc and .yarnrc.yml that name one.
	yarnRegistry = textmatch.Pattern(`(?m)^"?(?:registry|@[\w.-]+:registry|npmRegistryServer"?:)"? .*`)
	// npmKeys are the settings that say where packages come from and how they are laid out.
	npmKeys = []string{
		"registry", "cafile", "strict-ssl", "replace-registry-host", "omit-lockfile-registry-resolved", "legacy-peer-deps",
		"ignore-scripts", "audit", "fund", "nodedir",
	}
)

func npmFiles(c ecosystem.Caller) []string {
	prefix := filepath.Dir(filepath.Dir(hostpath.Resolved(c.LookPath("node"))))
	return []string{
		filepath.Join(prefix, "etc/npmrc"), filepath.Join(c.Dir("", ".config/pnpm"), "rc"),
		cmp.Or(c.Env["NPM_CONFIG_USERCONFIG"], c.Env["npm_config_userconfig"], filepath.Join(c.Home, ".npmrc")),
	}
}

// npmSettings is the caller's npm configuration, credentials and all.
func npmSettings(c ecosystem.Caller) map[string]string {
	settings := map[string]string{}
	for _, path := range npmFiles(c) {
		maps.Copy(settings, ecosystem.ReadSettings(path))
	}
	for name, value := range c.Env {
		if key, ok := strings.CutPrefix(strings.ToLower(name), "npm_config_"); ok {
			settings[strings.ReplaceAll(key, "_", "-")] = value
		}
	}
	return settings
}

// npmConfig is the part of it that a sandbox gets. A token that is only the name of a variable is no secret.
func npmConfig(c ecosystem.Caller) string {
	settings := npmSettings(c)
	maps.DeleteFunc(settings, func(key, value string) bool {
		named := strings.HasPrefix(key, "//") && strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}")
		isScopeRegistry := strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
		return !named && !isScopeRegistry && !slices.Contains(npmKeys, key)
	})
	return ecosystem.SettingsFile(settings)
}

func yarnFiles(c ecosystem.Caller) []string {
	return []string{filepath.Join(c.Home, ".yarnrc"), filepath.Join(c.Home, ".yarnrc.yml")}
}

func askNpm(ctx context.Context, c ecosystem.Caller, program string) ([]string, error) {
	out, err := c.Output(ctx, []string{"npm_config_update_notifier=false"}, program, "config", "list", "--json")
	if err != nil {
		return nil, err
	}
	var config map[string]any
	if err := json.Unmarshal(out, &config); err != nil {
		return nil, err
	}
	var addresses []string
	for name, value := range config {
		if address, ok := value.(string); ok && (name == "registry" || strings.HasSuffix(name, ":registry")) {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return addresses, nil
}

// askYarn tries the setting of Yarn 1 and that of later releases. Behind Corepack there may be no Yarn to answer outside a project.
func askYarn(ctx context.Context, c ecosystem.Caller, program string) (addresses []string, err error) {
	for _, setting := range []string{"registry", "npmRegistryServer"} {
		if out, err := c.Output(ctx, []string{"COREPACK_ENABLE_NETWORK=0", "YARN_ENABLE_TELEMETRY=0"}, program, "config", "get", setting); err == nil {
			addresses = append(addresses, strings.TrimSpace(string(out)))
		}
	}
	return addresses, ctx.Err()
}
