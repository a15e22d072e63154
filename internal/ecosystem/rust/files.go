package rust

import (
	"path"
	"slices"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/tokens"
)

func files() ecosystem.Files {
	return ecosystem.Files{
		Languages: []ecosystem.Language{{
			Extensions:   ".rs",
			Inline:       ecosystem.InlineTests{Extensions: ".rs", Marks: []string{"test", "```"}, Find: rustParts},
			Tokens:       `(?s)(` + tokens.SlashComment + `)|r#".*?"#|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'|` + tokens.WordOrSign,
			DeclaresTest: isMacroArgument,
			IsPrivate:    isPrivate,
			Unwrap:       ".unwrap()",
		}},
		TestFolders: "benches",
		Compiled:    ".rs",
		Configs:     "rust-toolchain rust-toolchain.toml clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml nextest.toml",
		IsConfig: func(file string) bool {
			return ecosystem.Stem(file) == "config" && path.Base(path.Dir(file)) == ".cargo"
		},
		SectionFiles:         "Cargo.toml",
		Sections:             "test bench profile lints workspace.lints",
		Manifests:            "Cargo.toml Cargo.lock",
		DependencyKeys:       `dependencies$|^(patch|replace|features|members)$`,
		VersionFiles:         "rust-toolchain rust-toolchain.toml",
		Locks:                []ecosystem.Lock{ecosystem.LockFile("Cargo.lock", "Cargo.toml", "[[package]]")},
		SwappedTestLibraries: swappedTestLibraries,
		Gates:                []string{"**/.cargo-husky"},
		IsLitter:             func(entry ecosystem.NewEntry) bool { return entry.IsBuildFolder("target", "Cargo.toml") },
	}
}

// isMacroArgument finds the name of a test that a macro writes.
func isMacroArgument(ts tokens.List, name int) bool {
	return ts.Text(name-1) == "(" && ts.Text(name-2) == "!" && ts[name].Indent == 0
}

func isPrivate(_ string, ts tokens.List, name int) bool {
	line := ts.LineStart(name)
	isPublic := func(line int) bool { return ts.Text(line) == "pub" && ts.Text(line+1) != "(" }
	parent := ts.ParentLine(line)
	if parent < 0 || isPublic(line) {
		return !isPublic(line)
	}
	// What is in a trait, in its implementation or in an enum is as public as that is.
	return !slices.ContainsFunc(ts[parent:line], func(t tokens.Token) bool {
		makesPublic := t.Text == "for" || ecosystem.OneOf(t.Text, "trait enum") && isPublic(parent)
		return t.Indent == ts[parent].Indent && makesPublic
	})
}
