package script

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestChecksumsAndBase64(t *testing.T) {
	for expression, want := range map[string]string{
		`crc64("hello")`: `"5acc3eeee2d84af0"`,
		`crc64(1)`:       `"4320000000000000"`,
		`crc64(new Uint8Array([1, 0, 2, 3]).buffer)`:                     `"6d2c9ffe20000000"`,
		`couchbase.crc_64_go_iso(new Uint8Array([1, 0, 2, 3]).buffer)`:   `"6d2c9ffe20000000"`,
		`couchbase.crc_64_go_iso("hello")`:                               `"3c3eeee2d8100000"`,
		`couchbase.crc_64_go_iso({my_key: "my_value"})`:                  `"756fe1c0128e6be0"`,
		`couchbase.crc_64_go_iso(doc)`:                                   `"756fe1c0128e6be0"`,
		`couchbase.crc_64_go_iso(undefined)`:                             `"fcd0dd899002d36d"`,
		`couchbase.crc_64_go_iso("")`:                                    `"0000000000000000"`,
		`couchbase.base64Encode("hello")`:                                `"aGVsbG8="`,
		`couchbase.base64Encode("é")`:                                    `"w6k="`,
		`couchbase.base64Encode({a: 1})`:                                 `"eyJhIjoxfQ=="`,
		`couchbase.base64Encode(new Uint8Array([255, 0]).buffer)`:        `"/wA="`,
		`couchbase.base64Decode("eyJhIjoxfQ==")`:                         `"{\"a\":1}"`,
		`couchbase.base64Decode("w6k=")`:                                 `"é"`,
		`couchbase.base64Decode("YQBi")`:                                 `"a"`,
		`couchbase.base64Decode("Yf8=")`:                                 `"a�"`,
		`couchbase.base64Float32ArrayEncode([1, 2.5])`:                   `"AACAPwAAIEA="`,
		`couchbase.base64Float32ArrayEncode([0.1])`:                      `"zczMPQ=="`,
		`couchbase.base64Float32ArrayDecode("AACAPwAAIEA=")`:             `[1,2.5]`,
		`couchbase.base64Float32ArrayDecode("zczMPQ==")`:                 `[0.10000000149011612]`,
		`couchbase.base64Float64ArrayEncode([1, 2.5])`:                   `"AAAAAAAA8D8AAAAAAAAEQA=="`,
		`couchbase.base64Float64ArrayEncode([])`:                         `""`,
		`couchbase.base64Float64ArrayDecode("AAAAAAAA8D8AAAAAAAAEQA==")`: `[1,2.5]`,
		`couchbase.base64Float64ArrayDecode("")`:                         `[]`,
	} {
		host := run(t, updating("log("+expression+")"), `{ "my_key" : "my_value" }`)
		assert.Equal(t, []string{want + " "}, host.logs, expression)
	}
}

func TestMisusedEncodingsThrow(t *testing.T) {
	for expression, want := range map[string]string{
		`crc64()`:                      "Need exactly one argument",
		`couchbase.base64Encode(1, 2)`: "Need exactly one argument",
		`couchbase.base64Decode(1)`:    "Argument must be of type String",
		`couchbase.base64Decode("a*")`: "Invalid input",
		`couchbase.base64Float32ArrayEncode(new Float32Array(1))`: "Argument must be of type Array",
		`couchbase.base64Float32ArrayEncode([1, "2"])`:            "Array elements should be of type Number",
		`couchbase.base64Float64ArrayEncode(new Array(4e9))`:      "Array elements should be of type Number",
		`couchbase.base64Float64ArrayDecode("zczMPQ==")`:          "Incorrect base64 string provided",
	} {
		runtime, _ := start(t, compile(t, updating(expression)))
		assert.ErrorContains(t, runtime.Run(mutation(`{}`)), "EventingError: "+want, expression)
	}
}
