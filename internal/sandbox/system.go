package sandbox

import (
	"strings"

	"github.com/runwarrant/runwarrant/internal/hostpath"
)

// systemFolders are the host's programs and libraries, and what they read to know the machine.
const systemFolders = `/usr /bin /sbin /lib /lib32 /lib64 /libx32
	/sys/devices/system/cpu /var/cache/fontconfig /var/lib/ca-certificates`

// etcAllowed names what a sandbox sees of the host's /etc; the first part of a name may hold one
// star. Whatever can hold a password or a key stays out: git's, npm's, pip's and
// Maven's settings, PostgreSQL's services, ssl/private, profile.d.
const etcAllowed = `alternatives ld.so.cache ld.so.conf ld.so.conf.d ld-musl-*.path
	ssl/certs ssl/cert.pem ssl/ca-bundle.pem ssl/openssl.cnf ca-certificates/extracted crypto-policies
	pki/ca-trust pki/java pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf
	localtime timezone *-release debian_version protocols services mime.types fonts inputrc terminfo
	java* maven/m2.conf maven/logging m2.conf groovy python3.* php php.ini php.d
	R mono clang texmf ImageMagick-*`

// IsSystem reports whether every sandbox has this clean, absolute path of the host.
func IsSystem(name string) bool {
	for folder := range strings.FieldsSeq(systemFolders) {
		if hostpath.Within(name, folder) {
			return true
		}
	}
	inEtc, in := hostpath.Rel(name, "/etc")
	if !in {
		return false
	}
	first, rest, _ := strings.Cut(inEtc, "/")
	for allowed := range strings.FieldsSeq(etcAllowed) {
		pattern, part, _ := strings.Cut(allowed, "/")
		if hostpath.Within("/"+rest, "/"+part) && matches(pattern, first) {
			return true
		}
	}
	return false
}

func matches(pattern, name string) bool {
	if name == "" || pattern[0] != '*' && pattern[0] != name[0] { // Every launch asks thousands of times.
		return false
	}
	prefix, suffix, star := strings.Cut(pattern, "*")
	if !star {
		return name == pattern
	}
	return strings.HasPrefix(name, prefix) && strings.HasSuffix(name[len(prefix):], suffix)
}
