package setup

import (
	"cmp"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

// unit is that of a figure, as the suite spells it. The zero value is none.
type unit struct {
	name, metric string
	perItem      bool // a time for each message or operation
	unsure       bool // it may be that less of it is better, or that it is another number's
}

var (
	// per matches the ways to write the slash of a unit.
	per = lazy.Compile(`(?i)(?:^|[\s_-]+)(?:per|each|every)[\s_-]+|\s*/\s*`)
	// unitAfter and unitBefore match "12 [us]" and "latency (us): 12".
	unitAfter  = lazy.Compile(`^\s*[\[(]?(\pL*(?: ?/ ?|[ _-](?i:per)[ _-])\pL+|\pL+)[\])]?`)
	unitBefore = lazy.Compile(`(?:[\[(]([\pL/ ]+)[\])]|(?:^|[\s_])([\pL/]+))\s*[:=]?\s*$`)

	timeUnit  = lazy.Compile(`(?i)^(?:(n|u|µ|μ|m)s(?:ecs?)?|(nano|micro|milli)seconds?|s|secs?|seconds?)$`)
	perSecond = lazy.Compile(`(?i)^s(?:ecs?|econds?)?$`)
	flowUnit  = lazy.Compile(`^([kKMGT]i?)?(B|b|(?i:bytes?|bits?))(?:/s|ps)$`)
	rateUnit  = lazy.Compile(`^([kKMG])??(?i:(?:op|operation|msg|message|req|request|packet|pkt|item|call|rpc|(?:round)?trip|event|transaction|query|querie|frame|iteration|lookup|insert|read|write|connection)s?|)/s$|^([kKMG])?(?i:[qrtp]ps)$`)
)

// unitIn finds the unit with which a label ends.
func unitIn(label string) unit {
	if m := unitBefore().FindStringSubmatch(per().ReplaceAllString(label, "/")); m != nil {
		return unitOf(m[1] + m[2])
	}
	return unit{}
}

// unitOf reads a printed unit. "X per Y" is one unit, which is a time only if X is one and Y is not.
func unitOf(printed string) (u unit) {
	printed = strings.ReplaceAll(per().ReplaceAllString(printed, "/"), " ", "")
	above, below, divided := strings.Cut(printed, "/")
	if perSecond().MatchString(below) {
		printed = above + "/s"
	}
	if m := flowUnit().FindStringSubmatch(printed); m != nil {
		name := m[1] + "bit/s"
		if m[2] == "B" || strings.HasPrefix(strings.ToLower(m[2]), "by") {
			name = strings.Replace(m[1], "ki", "Ki", 1) + "B/s"
		}
		u = unit{name: strings.NewReplacer("Kbit", "kbit", "Tbit", "Tb", "Mbit", "Mb", "Gbit", "Gb").Replace(name), metric: record.Bandwidth}
	} else if m := rateUnit().FindStringSubmatch(printed); m != nil {
		u = unit{name: cmp.Or(strings.Replace(m[1]+m[2], "K", "k", 1), "1") + "/s", metric: record.Rate}
	} else if m := timeUnit().FindStringSubmatch(above); m != nil && !timeUnit().MatchString(below) {
		short := map[string]string{"nano": "n", "micro": "u", "µ": "u", "μ": "u", "milli": "m"}
		prefix := strings.ToLower(m[1] + m[2])
		u = unit{name: cmp.Or(short[prefix], prefix) + "s", metric: record.Latency, perItem: divided}
	} else if perSecond().MatchString(below) {
		u = unit{name: "1/s", metric: record.Rate, unsure: true}
	}
	if base, _ := record.BaseUnit(u.name); base != record.UnitOf(u.metric) {
		return unit{}
	}
	return u
}
