package policy

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/runwarrant/runwarrant/internal/agent"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/ecosystem/all"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/offered"
	"github.com/runwarrant/runwarrant/internal/toolchain"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// Explanation is what a job under a contract could do. Nothing is run to find out.
type Explanation struct {
	// Admitted is false if the policy itself keeps the job from starting, for the Refusals.
	Admitted bool           `json:"admitted"`
	Refusals []event.Reason `json:"refusals"`
	// Pending is what this machine still lacks: trust, a path or a secret.
	Pending []event.Reason `json:"pending"`
	// Grants is what a found contract needs trust for.
	Grants []TrustItem  `json:"grants,omitempty"`
	Notes  []event.Note `json:"notes,omitempty"`

	Repo   string             `json:"repo,omitempty"`
	Policy *contract.Contract `json:"policy"`
	Risk   Assessment         `json:"risk"`
	Reach
	Offered offered.Offered `json:"offered"`
	// Personal is what the user's config.yaml gives the agent.
	Personal []offered.Offer `json:"personal,omitempty"`
	Home     HomeView        `json:"home"`
}

// HomeView is what the caller's tools bring of the home folder into every sandbox, beside the contract's own grants.
type HomeView struct {
	Shown []string `json:"shown"`
	// Withheld are personal files among them, which are kept out.
	Withheld []string `json:"withheld"`
}

// Explain validates a contract, and says what a job under it could do. It needs no task, key or repository.
func Explain(ctx context.Context, m *machine.Machine, file, bundle string, set []string) (*Explanation, error) {
	opts := ToExplain.options(contract.Options{Found: file == "", Bundle: bundle, Set: set})
	c, here, err := load(ctx, m, file, opts)
	if err != nil {
		return nil, err
	}
	p := &Policy{Contract: c, Use: ToExplain, Repo: here, machine: m}
	if err := p.settle(ctx, opts); err != nil {
		return nil, err
	}
	e := &Explanation{Policy: p.Contract, Refusals: []event.Reason{}, Pending: []event.Reason{}}
	if refusal := p.Refusal; refusal != nil {
		if refusal.Code != event.CodeUntrustedContract {
			return nil, *refusal // Without its bundle, there is no policy to explain.
		}
		e.Pending, e.Grants = append(e.Pending, *refusal), p.trustItems()
		p.Notes = Restrict(p.Contract)
	}
	if p.Agent, err = NewAgent(m, p.Contract); err != nil {
		return nil, err
	}
	if err := p.findRepo(ctx); err != nil && !errors.Is(err, workspace.ErrNoRepository) {
		return nil, err
	}
	if p.Repo != nil {
		e.Repo = p.Repo.Root
		revision, err := p.Revision(ctx)
		if err != nil && p.Contract.Written("revision") && p.Refusal == nil {
			return nil, err
		}
		list := func() ([]string, error) { return p.Repo.List(ctx, revision) }
		e.Offered = offered.Scan(e.Repo, offered.Revision{Commit: revision, List: list, Cache: existingCache(m)}, p.Contract)
	}
	e.Risk, e.Reach, e.Notes = p.Risk(), p.reach(), p.Notes
	e.Refusals, e.Risk.Refusals = append(e.Refusals, e.Risk.Refusals...), nil
	own := p.Personal()
	e.explainAgent(m, p.Agent, own)
	for _, reason := range slices.Concat(own.refusals, socketRefusals(p.Contract), p.checkPaths(false), p.checkBundle(ctx)) {
		if reason.Code == event.CodeMissingPath {
			e.Pending = append(e.Pending, reason)
		} else {
			e.Refusals = append(e.Refusals, reason)
		}
	}
	e.Pending, e.Admitted = append(e.Pending, p.unsetSecrets()...), len(e.Refusals) == 0
	return e, nil
}

// existingCache gives the cache's folder, or "" if there is none yet: explaining does not make it.
func existingCache(m *machine.Machine) string {
	if !agent.Exists(m.Store.Cache) {
		return ""
	}
	return m.Store.Cache
}

// explainAgent adds what the agent gets from the caller and not from the contract.
func (e *Explanation) explainAgent(m *machine.Machine, a agent.Agent, own Personal) {
	if noting, ok := a.(interface{ Notes() []event.Note }); ok {
		e.Notes = append(e.Notes, noting.Notes()...)
	}
	e.Personal = own.offers(m.Config)
	if len(own.Instructions)+len(own.Skills) > 0 {
		e.Risk.Legs.Sensitive = append(e.Risk.Legs.Sensitive, personalCauses(m.Config)...)
	}
	opts := toolchain.Options{Ecosystems: all.Ecosystems(), Environ: m.Environ, Repo: e.Repo, Programs: a.Programs(), Forbidden: []string{m.Store.Home, m.Store.Cache}}
	opts.Needed = func() []string { return NeededPrograms(e.Policy, os.DirFS(e.Repo), nil) }
	opts.Cache = existingCache(m)
	e.Home = HomeView{Shown: []string{}, Withheld: []string{}}
	if tools, err := toolchain.Find(opts); err == nil { // It fails only where there is no home folder.
		e.Home.Shown = append(e.Home.Shown, tools.Shown(m.Getenv("HOME"))...)
		e.Home.Withheld = append(e.Home.Withheld, tools.Withheld()...)
	}
}
