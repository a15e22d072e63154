package ui

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"sync/atomic"
)

// contentPolicy allows our own style sheet and script, and no markup made from a string.
const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self' data:; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// maxFormBytes bounds what one form may send.
const maxFormBytes = 1 << 20

// guard lets in only the browser that was given the address, and only for requests of our own pages.
type guard struct {
	at netip.AddrPort
	// secret is in the first address, and is traded for the session's cookie. once is a secret for a single trade.
	secret, session string
	once            atomic.Pointer[string]
}

func newGuard(at netip.AddrPort) *guard {
	return &guard{at: at, secret: rand.Text(), session: rand.Text()}
}

func (g *guard) address(secret string) string { return fmt.Sprintf("http://%s/?key=%s", g.at, secret) }

func (g *guard) addressForOnce() string {
	secret := rand.Text()
	g.once.Store(&secret)
	return g.address(secret)
}

// cookieName has the port, since a browser shares a host's cookies among its ports.
func (g *guard) cookieName() string { return fmt.Sprint("runwarrant-", g.at.Port()) }

func (g *guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY", "Cache-Control": "no-store",
			"Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin",
			"Referrer-Policy": "same-origin", // Under no-referrer, our own forms would send no Origin.
		} {
			w.Header().Set(name, value)
		}
		switch {
		case !g.isOurHost(r.Host):
			http.Error(w, "This is not an address of the inbox.", http.StatusForbidden)
		case !comesFromOurPage(r):
			http.Error(w, "The inbox takes requests only from its own pages.", http.StatusForbidden)
		case r.Method == http.MethodGet && g.takesKey(r.URL.Query().Get("key")):
			http.SetCookie(w, &http.Cookie{Name: g.cookieName(), Value: g.session, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case !g.hasSession(r) && r.URL.Path != styleSheetPath:
			showLocked(w)
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
			next.ServeHTTP(w, r)
		}
	})
}

// isOurHost refuses a name that someone else has pointed at this machine.
func (g *guard) isOurHost(host string) bool {
	isUsualPort := g.at.Port() == 80 && (host == g.at.Addr().String() || host == "localhost")
	return isUsualPort || host == g.at.String() || host == fmt.Sprint("localhost:", g.at.Port())
}

// comesFromOurPage lets another site do no more than link to a page. To a cookie, another port of this machine is the same site.
func comesFromOurPage(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		return origin == "http://"+r.Host
	}
	site := r.Header.Get("Sec-Fetch-Site")
	isOthers := site == "same-site" || site == "cross-site"
	onlyReads := r.Method == http.MethodGet || r.Method == http.MethodHead
	return onlyReads && (!isOthers || r.Header.Get("Sec-Fetch-Dest") == "document")
}

func (g *guard) takesKey(key string) bool {
	return isSecret(key, g.secret) || g.spendsOneTimeKey(key)
}

func (g *guard) spendsOneTimeKey(key string) bool {
	once := g.once.Load()
	return once != nil && isSecret(key, *once) && g.once.CompareAndSwap(once, nil)
}

func (g *guard) hasSession(r *http.Request) bool {
	cookie, err := r.Cookie(g.cookieName())
	return err == nil && isSecret(cookie.Value, g.session)
}

func isSecret(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
