package node

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

func files() ecosystem.Files {
	return ecosystem.Files{
		Languages:          []ecosystem.Language{language()},
		TestFolders:        "__tests__ __mocks__ cypress",
		FixtureFolders:     "__fixtures__",
		ExpectedFolders:    "__snapshots__",
		ExpectedExtensions: ".snap",
		Configs: ".npmrc .yarnrc .yarnrc.yml .taprc .eslintignore .prettierignore .swcrc biome.json biome.jsonc turbo.json bunfig.toml " +
			".stylelintignore deno.json deno.jsonc",
		ConfigStems: "jest.config jest.setup jest-setup setupTests vitest.config vitest.setup vitest.workspace vite.config babel.config .babelrc " +
			".mocharc .nycrc .c8rc karma.conf playwright.config ava.config eslint.config .eslintrc .prettierrc prettier.config tsconfig " +
			".stylelintrc stylelint.config .oxlintrc .xo-config xo.config",
		IsConfig: func(file string) bool { return strings.Contains("/"+file, "/node_modules/.bin/") },
		ScriptManifest: &ecosystem.ScriptManifest{
			Name:           "package.json",
			Graft:          graftPackage,
			Dependencies:   dependencyKeys,
			GitHooks:       gitHookKeys,
			InstallScripts: func(data []byte) string { return ReadPackageJSON(data).InstallScripts() },
		},
		Manifests:    "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock bun.lock bun.lockb .npmrc .yarnrc.yml",
		VersionFiles: ".nvmrc .node-version",
		Locks: []ecosystem.Lock{
			ecosystem.LockFile("package-lock.json", "package.json", `"lockfileVersion"`),
			ecosystem.LockFile("npm-shrinkwrap.json", "package.json", `"lockfileVersion"`, `"dependencies"`),
			ecosystem.LockFile("pnpm-lock.yaml", "package.json pnpm-workspace.yaml", "lockfileVersion:"),
			ecosystem.LockFile("yarn.lock", "package.json", "yarn lockfile", "__metadata:"),
			ecosystem.LockFile("bun.lock", "package.json", `"lockfileVersion"`),
			ecosystem.LockFile("bun.lockb", "package.json", "bun-lockfile-format"),
			ecosystem.LockFile("deno.lock", "deno.json deno.jsonc package.json", `"version"`),
		},
		SwappedTestLibraries: swappedTestLibraries,
		IsVendored:           func(file string) bool { return strings.Contains("/"+file, "/node_modules/") },
		Gates: []string{
			"**/.husky", "**/.huskyrc{,.*}", "**/husky.config.*", "**/.lintstagedrc{,.*}", "**/lint-staged.config.*", "**/{.,}simple-git-hooks.*",
		},
		Litter: "node_modules .nyc_output .parcel-cache .turbo .eslintcache",
	}
}

func dependencyKeys(data []byte) any {
	pkg := ReadPackageJSON(data)
	return []any{pkg.Wants(), pkg.Overrides, pkg.Resolutions}
}

func gitHookKeys(data []byte) any {
	var keys map[string]any
	// One that cannot be read has none.
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &keys)
	var found []any
	for _, key := range []string{"husky", "lint-staged", "nano-staged", "simple-git-hooks", "pre-commit", "gitHooks"} {
		found = append(found, keys[key])
	}
	return found
}

// settingKeys are the keys of package.json that configure the tools of a check.
const settingKeys = "jest vitest mocha ava tap c8 nyc babel eslintConfig eslintIgnore prettier config wireit"

// graftPackage gives a package.json the donor's settings, and its scripts where the check runs them.
// All else stays as it was written, since a check may look at the file's format.
func graftPackage(code, donor []byte, runs func(script string) bool) []byte {
	into, from := readObject(code), readObject(donor)
	if len(into.members) == 0 {
		return code
	}
	scripts := readObject(into.get("scripts"))
	scripts.graft(readObject(from.get("scripts")), runs)
	if at := into.index("scripts"); at >= 0 {
		into.members[at].value = scripts.bytes()
	} else if len(scripts.members) > 0 {
		into.graft(from, func(key string) bool { return key == "scripts" })
	}
	into.graft(from, func(key string) bool { return ecosystem.OneOf(key, settingKeys) })
	return into.bytes()
}
