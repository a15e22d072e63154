package toolchain

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/cache"
	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// Hosts returns a network list with the names of registries replaced by the hosts
// where the caller's own tools look. They are asked away from the repository,
// whose files must not choose a host.
func Hosts(ctx context.Context, o Options, network []string) ([]string, error) {
	var hosts []string
	for _, name := range network {
		r, isRegistry := o.Ecosystems.Registry(name)
		if !isRegistry {
			hosts = append(hosts, name)
			continue
		}
		found, err := registryHosts(ctx, r, o.Ecosystems.Caller(o.Environ), o.Cache)
		if err != nil {
			return nil, event.Reason{
				Code: event.CodeNoRegistry, Verdict: event.NotStarted,
				Message: fmt.Sprintf("the network list names %s, but it is not known where your %[1]s looks: %v", name, err),
				Fix:     "install it, or list the hosts by name",
			}
		}
		hosts = append(hosts, found...)
	}
	return hosts, nil
}

// MirrorFolders lists the folders where the tools that a network list names look in place of a host.
func MirrorFolders(o Options, network []string) (dirs []string) {
	for _, name := range network {
		r, isRegistry := o.Ecosystems.Registry(name)
		if !isRegistry || r.Mirrors == nil {
			continue
		}
		caller := o.Ecosystems.Caller(o.Environ)
		for _, place := range r.Mirrors(caller) {
			if dir := strings.TrimPrefix(place, "file://"); filepath.IsAbs(dir) && hostpath.IsDir(dir) && !hostpath.Under(hostpath.Resolved(caller.Home), hostpath.Resolved(dir)) {
				dirs = append(dirs, filepath.Clean(dir))
			}
		}
	}
	return dirs
}

func registryHosts(ctx context.Context, r ecosystem.Registry, u ecosystem.Caller, root string) ([]string, error) {
	at := slices.IndexFunc(r.Programs, func(name string) bool { return u.LookPath(name) != "" })
	if at < 0 {
		return nil, fmt.Errorf("%s is not on PATH", r.Programs[0])
	}
	program := u.LookPath(r.Programs[at])
	key := []any{program, hostpath.StampOf(hostpath.Resolved(program)), u.Home}
	for _, pair := range ecosystem.Pairs(u.Env) {
		if textmatch.HasAnyPrefix(strings.ToUpper(pair), r.Variables...) {
			key = append(key, pair)
		}
	}
	for _, path := range r.Files(u) {
		key = append(key, hostpath.StampOf(hostpath.Resolved(path)))
	}
	entry := cache.Toolchains.Path(root, cacheVersion, "hosts-"+digest.Key(key...))
	var hosts []string
	if root != "" && cache.Load(entry, &hosts) {
		return hosts, nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	addresses, err := r.Ask(ctx, u, program)
	if err != nil {
		return nil, err
	}
	for _, address := range addresses {
		if host := hostRule(address); host != "" && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	if root != "" {
		cache.Save(entry, hosts)
	}
	return hosts, nil
}

// hostRule turns a URL into an entry of a network list, or into nothing if it is not on the web.
func hostRule(address string) string {
	u, err := url.Parse(address)
	isWeb := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isWeb || u.Hostname() == "" {
		return ""
	}
	host, port := u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	if net.ParseIP(host).IsLoopback() {
		host = "localhost"
	}
	return net.JoinHostPort(host, port)
}
