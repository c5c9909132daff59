package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRoles(t *testing.T) {
	parse := func(text string) Role {
		role, err := ParseRole(text)
		require.NoError(t, err)
		again, err := ParseRole(role.String())
		require.NoError(t, err)
		require.Equal(t, role, again)
		return role
	}
	for pair, covers := range map[[2]string]bool{
		{"admin", "eventing_admin"}: true, {"eventing_admin", "admin"}: false, {"read_only", "data_reader[b]"}: false,
		{"data_reader[*]", "data_reader[a.b:s:c]"}: true, {"data_reader[b:*:*]", "data_reader[b]"}: true,
		{"data_reader[b:s]", "data_reader[b]"}: false, {"data_reader[b:s:c]", "data_reader[b:s]"}: false,
		{"data_reader[b:*:c]", "data_reader[b:s:c]"}: true, {"data_reader[b:*:c]", "data_reader[b:s]"}: false,
		{"data_writer[b]", "data_reader[b]"}: false, {"data_reader[b]", "data_reader[bb]"}: false,
		{"eventing_manage_functions[*]", "eventing_admin"}: false,
	} {
		assert.Equal(t, covers, parse(pair[0]).Covers(parse(pair[1])), pair)
	}
	for _, text := range []string{"", "root", "admin[b]", "data_reader", "data_reader[]", "data_reader[b:]", "data_reader[*:s]", "query_runner[b:s]", "data_reader[b/c]"} {
		_, err := ParseRole(text)
		assert.Error(t, err, text)
	}
}
