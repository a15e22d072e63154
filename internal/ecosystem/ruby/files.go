package ruby

import (
	"path"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/tokens"
)

func files() ecosystem.Files {
	return ecosystem.Files{
		Languages:            []ecosystem.Language{{Extensions: ".rb", Loaded: ".rb", Tokens: tokens.WithHashComments}},
		Configs:              ".rspec .rspec-local spec_helper.rb rails_helper.rb test_helper.rb .simplecov .rubocop.yml .rubocop_todo.yml .standard.yml",
		IsConfig:             entersRunner.In,
		Manifests:            "Gemfile Gemfile.lock",
		IsManifest:           func(file string) bool { return path.Ext(file) == ".gemspec" },
		Locks:                []ecosystem.Lock{ecosystem.LockFile("Gemfile.lock", "Gemfile", "specs:")},
		SwappedTestLibraries: ecosystem.SwappedByLine(func(file string) bool { return ecosystem.OneOf(path.Base(file), "Gemfile Gemfile.lock") }, swapsRunner),
		Litter:               ".rspec_status",
	}
}

// entersRunner matches a plugin, which minitest finds on the load path unasked, and a file there that would replace a runner's own.
const entersRunner ecosystem.Pattern = `(^|/)(minitest/(\w+_plugin|autorun)|minitest|rspec/core)\.rb$`

// swapsRunner matches a line that takes a runner or a common test library from a path or a repository.
const swapsRunner ecosystem.Pattern = `^gem[ (]+["'](rspec|minitest|test-unit|shoulda|capybara)[\w-]*["'].*\b(path|git|github)\b`
