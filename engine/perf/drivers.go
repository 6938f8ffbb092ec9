package perf

import (
	"strings"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/internal/native"
)

func (t *Test) driverName(sameHost bool) string {
	p := catalog.Params{Test: t.Name, Transport: t.Transport, Device: t.Device, Driver: t.Driver}
	return p.DriverName(sameHost)
}

func (t *Test) driver(kind Kind, sameHost bool) (native.Driver, error) {
	if len(t.Rails) > 0 {
		return native.TCPRails, nil // until takeRails knows better
	}
	name := t.driverName(sameHost)
	driver, ok := native.Find(name)
	if !ok {
		return driver, refusef("there is no driver %q; use one of %s", clip(name), strings.Join(Drivers(), ", "))
	}
	if !driver.Can(kind.api, kind.op) {
		return driver, refusef("%s cannot do %s; these can (--driver): %s", name, t.Name, othersThatCan(kind, driver))
	}
	return driver, nil
}

func othersThatCan(kind Kind, besides native.Driver) string {
	var names []string
	for _, d := range native.Drivers {
		if d.Can(kind.api, kind.op) && !d.NoData && d.Name != besides.Name {
			names = append(names, d.Name)
		}
	}
	return strings.Join(names, ", ")
}

// transport gives what is left of -x once it has picked the driver.
func (t *Test) transport(driver native.Driver) string {
	if t.Transport == driver.Name {
		return ""
	}
	return t.Transport
}

// Drivers lists the names that [Test.Driver] may take.
func Drivers() []string {
	var names []string
	for _, d := range native.Drivers {
		names = append(names, d.Name)
	}
	return names
}

// Offer is what one driver can do on this machine.
type Offer struct {
	Driver, Summary string
	Tests           []string
	Devices         []Device
	// Unavailable says why the driver cannot be used here, if it cannot.
	Unavailable error
}

// Device is a value for [Test.Transport] and [Test.Device]; either may be "".
type Device struct {
	Transport, Name, Note string
	// Tests lists what it can do, where that is less than its driver can.
	Tests []string
}

// Offers describes every driver, loading libraries as [Options.Prefix] says.
func Offers(prefix string) []Offer {
	var offers []Offer
	for _, d := range native.Drivers {
		o := Offer{Driver: d.Name, Summary: d.Summary}
		o.Tests = testsWhere(func(k Kind) bool { return d.Can(k.api, k.op) })
		var devices []native.Device
		devices, o.Unavailable = d.Devices(prefix)
		for _, found := range devices {
			device := Device{Transport: found.Transport, Name: found.Name, Note: found.Note}
			if found.Limited() {
				device.Tests = testsWhere(func(k Kind) bool { return k.api == uct && d.Can(uct, k.op) && found.Can(k.op) })
			}
			o.Devices = append(o.Devices, device)
		}
		offers = append(offers, o)
	}
	return offers
}

func testsWhere(keep func(Kind) bool) []string {
	var names []string
	for _, k := range kinds {
		if keep(k) {
			names = append(names, k.Name)
		}
	}
	return names
}
