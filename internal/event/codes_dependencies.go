package event

// The codes that dependenciesCodes explains.
const (
	CodeSetupFailed             Code = "setup_failed"
	CodeBadInclude              Code = "bad_include"
	CodeNoRegistry              Code = "no_registry"
	CodeDependenciesUnavailable Code = "dependencies_unavailable"
	CodeDependenciesStale       Code = "dependencies_stale"
	CodePackagesLeftOut         Code = "packages_left_out"
	CodeDownloadsWithheld       Code = "downloads_withheld"
)

func dependenciesCodes() subject {
	return subject{"Setup and dependencies", []meaning{
		{CodeSetupFailed, asNotStarted | asUnverified, "`setup.run` failed. It is `unverified` if setup ran again because of the change."},
		{CodeBadInclude, asNotStarted, "A path in `sandbox.include` cannot be taken from the checkout."},
		{CodeNoRegistry, asNotStarted, "A network list names a package manager, and it is not known where that one looks for packages."},
		{CodeDependenciesUnavailable, asUnverified, "A check needs packages that are not installed, or that cannot be made ready offline."},
		{CodeDependenciesStale, asNote, "What your checkout has installed is not what the revision asks for, so checks may be `unverified`."},
		{CodePackagesLeftOut, asNote, "Your checkout has installed packages that no manifest asks for. The job does not get them."},
		{CodeDownloadsWithheld, asNote, "The project names downloads of yours that are not known to be public. The job does not get them, unless you [allow that](projects.md#private-downloads)."},
	}}
}
