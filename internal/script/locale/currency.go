package locale

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// currencySymbols are CLDR's for American English. Every other currency shows its code.
var currencySymbols = map[string]string{
	"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "KRW": "₩", "ILS": "₪", "PHP": "₱", "VND": "₫",
	"AUD": "A$", "BRL": "R$", "CAD": "CA$", "CNY": "CN¥", "HKD": "HK$", "MXN": "MX$", "NZD": "NZ$", "TWD": "NT$",
	"XAF": "FCFA", "XCD": "EC$", "XCG": "Cg.", "XOF": "F\u202fCFA", "XPF": "CFPF", "XXX": "¤",
}

// currenciesByDigits lists the currencies that do not have two fraction digits.
var currenciesByDigits = map[int][]string{
	0: strings.Fields(`ADP AFN ALL BIF BYR CLP COP DJF ESP GNF HUF IDR IQD IRR ISK ITL JPY KMF KPW KRW LAK LBP LUF
		MGA MGF MMK MRO PKR PYG RWF SLL SOS STD SYP TMM TRL UGX UYI VND VUV XAF XOF XPF YER ZMK ZWD`),
	3: strings.Fields("BHD JOD KWD LYD OMR TND"),
	4: strings.Fields("CLF UYW"),
}

func (f *numberFormat) currency() (unit string, fractionDigits int) {
	code := strings.ToUpper(f.options("currency"))
	if code == "" {
		f.fail(Misuse("Currency code is required with currency style."))
	} else if len(code) != 3 || strings.Trim(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		f.fail(errors.New("Invalid currency code : " + code)) //nolint:staticcheck // V8's wording
	}
	if unit = code; f.choice("currencyDisplay", "symbol", "code") != "code" {
		unit = cmp.Or(currencySymbols[code], code)
	}
	for digits, codes := range currenciesByDigits {
		if slices.Contains(codes, code) {
			return unit, digits
		}
	}
	return unit, 2
}
