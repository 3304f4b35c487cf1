package nodehost

import "encoding/json"

// savedModel is a Model's disk and runtime. Hardware and faults are not saved.
type savedModel struct {
	Arch       string    `json:"arch"`
	Runtime    string    `json:"runtime"`
	BootID     string    `json:"bootID"`
	BootError  string    `json:"bootError,omitempty"`
	Carried    savedSpec `json:"carried,omitzero"`
	Installed  savedSpec `json:"installed,omitzero"`
	Image      string    `json:"image,omitempty"`
	Staged     savedTree `json:"staged,omitzero"`
	Previous   savedTree `json:"previous,omitzero"`
	Configured []string  `json:"configured,omitempty"`
	Offered    []string  `json:"offered,omitempty"`
	RolledBack string    `json:"rolledBack,omitempty"`
}

type savedSpec struct {
	Spec     nodeSpec `json:"spec"`
	Revision string   `json:"revision"`
}

type savedTree struct {
	savedSpec
	Image string `json:"image"`
}

func (t tree) save() savedTree { return savedTree{savedSpec{t.spec, t.spec.revision}, t.image} }

func (s savedSpec) restore() nodeSpec {
	s.Spec.revision = s.Revision
	return s.Spec
}

// MarshalJSON saves what is on the host's disk, and what its runtime offers.
func (m *Model) MarshalJSON() ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return json.Marshal(savedModel{
		Arch: m.platform.Arch, Runtime: m.platform.Runtime, BootID: m.bootID, BootError: m.bootError,
		Carried: savedSpec{m.carried, m.carried.revision}, Installed: savedSpec{m.installed, m.installed.revision},
		Image: m.image, Configured: m.configured, Offered: m.offered, RolledBack: m.rolledBack,
		Staged: m.staged.save(), Previous: m.previous.save(),
	})
}

// UnmarshalJSON restores what MarshalJSON saved.
func (m *Model) UnmarshalJSON(data []byte) error {
	var saved savedModel
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	m.with(func() {
		m.platform.Arch, m.platform.Runtime, m.bootID, m.bootError = saved.Arch, saved.Runtime, saved.BootID, saved.BootError
		m.carried, m.installed = saved.Carried.restore(), saved.Installed.restore()
		m.staged, m.previous = tree{saved.Staged.restore(), saved.Staged.Image}, tree{saved.Previous.restore(), saved.Previous.Image}
		m.image, m.configured, m.offered, m.rolledBack = saved.Image, saved.Configured, saved.Offered, saved.RolledBack
	})
	return nil
}
