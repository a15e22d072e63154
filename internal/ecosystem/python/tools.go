package python

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/secretfile"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

var (
	// pipKeys are the settings that say where packages come from.
	pipKeys   = []string{"index-url", "extra-index-url", "find-links", "no-index", "trusted-host", "cert"}
	uvIndexes = []string{"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"}
)

func tools() ecosystem.Tools {
	return ecosystem.Tools{
		Toolchain: ecosystem.Toolchain{Programs: "python3 python pip pip3 pytest", Debian: "python3 python-is-python3 python3-dev python3-pip python3-venv python3-pytest"},

		WithSubcommands: []string{"pip"},

		Variables:     []string{"PYENV_VERSION", "CONDA_DEFAULT_ENV", "PYTHONDONTWRITEBYTECODE"},
		Installations: []string{"VIRTUAL_ENV", "CONDA_PREFIX"},
		SearchPaths:   []string{"PYTHONPATH"},
		Addresses:     uvIndexes,
		Authorities:   []string{"REQUESTS_CA_BUNDLE"},
		Consulted:     []string{"PIP_*", "UV_*"},
		Managers: []ecosystem.Manager{
			ecosystem.VersionManager("PYENV_ROOT", ".pyenv"),
			{Command: "uv", Variable: "UV_PYTHON_INSTALL_DIR", Usual: ".local/share/uv/python"},
		},
		Registries: []ecosystem.Registry{{
			Name: "pip", Programs: []string{"python3", "python"}, Ask: askPip, Variables: []string{"PIP_", "UV_"}, Files: pipFiles,
			Mirrors: func(c ecosystem.Caller) []string { return pipSources(pipSettings(c)) },
		}},
		NotRegistries: []string{"pypi", "uv", "poetry"},
		Layout: ecosystem.Layout{
			ProgramFolders: []string{"condabin"}, PackageFolders: []string{"site-packages"}, SettingsFolders: []string{"conda", "activate.d", "deactivate.d"},
			RuntimeFolders: []string{`python[\d.]*t?`, `pypy[\d.]*`}, ReleaseMarks: []string{venvMark, "conda-meta"},
			OthersWork:  map[string][]string{"condabin": {"envs", "pkgs"}},
			ScriptTypes: []string{".py"}, SelfReferences: []string{"__file__"}, CredentialWords: []string{"pypirc", "condarc"}, Harmless: []string{".venv"},
		},
		Show: func(f ecosystem.Finder) {
			settings, text := pipSettings(f.Caller), ""
			if len(settings) > 0 {
				text = "[global]\n" + ecosystem.SettingsFile(settings)
			}
			f.Settings(".config/pip/pip.conf", text, pipFiles(f.Caller)...)
			f.ShowCertificates(settings["cert"])
		},
		Meet: meetInEnvironment, Installed: isEntryPoint,
	}
}

// entryPoint matches the whole of a script that pip or uv writes for a package's command. It has no room for anything else.
var entryPoint = textmatch.Pattern(`\A#!\S+\n(?:# -\*- coding: utf-8 -\*-\n)?(?:import re\n)?import sys\nfrom [\w.]+ import \w+\n+` +
	`if __name__ == ['"]__main__['"]:\n(?: +(?:(?:el)?if )?sys\.argv\[0\].*\n)* +sys\.exit\([\w.]+\(\)\)\n*\z`)

func isEntryPoint(script string) bool {
	return entryPoint().Match(hostpath.Head(script, 4<<10))
}

// meetInEnvironment keeps out the variables that people add to an environment, and shows the Python that it was made from.
func meetInEnvironment(f ecosystem.Finder, path string) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	switch {
	case name == "conda-meta" && hostpath.Exists(filepath.Join(path, "state")):
		f.Write(filepath.Join(path, "state"), "{}\n") // It holds what `conda env config vars` has set.
	case strings.HasSuffix(dir, "activate.d") && f.MaskIfSecret(path):
	case name == venvMark:
		for file, content := range venvEdits(f.Layout(), dir, dir) {
			if content == nil {
				f.Mask(filepath.Join(dir, file))
			} else {
				f.Write(filepath.Join(dir, file), string(content))
			}
		}
		f.ShowProgram(filepath.Join(ecosystem.ReadSettings(path)["home"], "python3"))
	case strings.HasPrefix(name, "python") && slices.Contains([]string{"lib", "lib32", "lib64", "libexec", "include"}, filepath.Base(dir)):
		f.Watch(filepath.Join(path, "site-packages"))
	default:
		return false
	}
	return true
}

// activateScript stands for a virtual environment's own, to which people add their variables.
const activateScript = `deactivate() {
	PATH=$_PATH_BEFORE_ACTIVATE
	unset VIRTUAL_ENV _PATH_BEFORE_ACTIVATE
	unset -f deactivate
	hash -r 2>/dev/null || true
}
_PATH_BEFORE_ACTIVATE=$PATH
export VIRTUAL_ENV PATH="$VIRTUAL_ENV/bin:$PATH"
hash -r 2>/dev/null || true
`

// venvEdits says how a virtual environment that lies at source, and is shown at target, must differ
// from one that was just made. It gives, by path in it, each file's new content, or nil to leave the file out.
func venvEdits(layout *ecosystem.Layout, source, target string) map[string][]byte {
	edits := map[string][]byte{}
	candidates := []string{"*", "bin/*", "lib/*/site-packages/*.pth", "lib/*/site-packages/*customize.py", "lib/*/site-packages/.env*"}
	for _, pattern := range candidates {
		for _, path := range hostpath.Glob(source, pattern) {
			name, _ := filepath.Rel(source, path)
			info, err := os.Lstat(path)
			switch {
			case err != nil || !info.Mode().IsRegular() || name == "pyvenv.cfg":
			case name == "bin/activate":
				edits[name] = []byte("VIRTUAL_ENV=" + safetext.ShellWord(target) + "\n" + activateScript)
			case strings.HasPrefix(name, "bin/") && strings.Contains(strings.ToLower(name), "activate") && filepath.Ext(name) != ".py":
				edits[name] = nil // Those of other shells, and virtualenvwrapper's hooks.
			case layout.IsCredential(path, info) && !hostpath.IsExecutable(path):
				edits[name] = nil
			default:
				if text, isText := secretfile.SmallText(path); isText && secretfile.InScript(text) {
					edits[name] = nil
				}
			}
		}
	}
	return edits
}

func pipFiles(c ecosystem.Caller) []string {
	return []string{"/etc/pip.conf", filepath.Join(c.Home, ".pip/pip.conf"), filepath.Join(c.Dir("", ".config/pip"), "pip.conf"), c.Env["PIP_CONFIG_FILE"]}
}

func pipSettings(c ecosystem.Caller) map[string]string {
	settings := map[string]string{}
	for _, path := range pipFiles(c) {
		for key, value := range ecosystem.ReadSettings(path) {
			settings[strings.ReplaceAll(key, "_", "-")] = value
		}
	}
	for _, key := range pipKeys {
		settings[key] = cmp.Or(c.Env["PIP_"+strings.ToUpper(strings.ReplaceAll(key, "-", "_"))], settings[key])
	}
	maps.DeleteFunc(settings, func(key, value string) bool { return value == "" || !slices.Contains(pipKeys, key) })
	return settings
}

func pipSources(settings map[string]string) []string {
	return strings.Fields(settings["index-url"] + " " + settings["extra-index-url"] + " " + settings["find-links"])
}

// pipDefaults prints pip's own index and the host of its files. A Python with no pip still carries its wheel.
const pipDefaults = `import glob, sys, sysconfig
sys.path += glob.glob(sysconfig.get_path("stdlib") + "/ensurepip/_bundled/pip*.whl") + glob.glob("/usr/share/python-wheels/pip*.whl")
from pip._internal.models.index import PyPI
print(PyPI.simple_url, "https://" + PyPI.file_storage_domain)`

func askPip(ctx context.Context, c ecosystem.Caller, program string) ([]string, error) {
	settings := pipSettings(c)
	addresses := pipSources(settings)
	for _, name := range uvIndexes {
		addresses = append(addresses, strings.Fields(c.Env[name])...)
	}
	if settings["index-url"] != "" {
		return addresses, nil
	}
	out, err := c.Output(ctx, nil, program, "-I", "-c", pipDefaults)
	return append(addresses, strings.Fields(string(out))...), err
}
