/* IP addresses and prefixes. The texts are those of RFC 5952, section 4. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/ip.h"

static struct ip_prefix prefix(const char *text)
{
	struct ip_prefix parsed;
	struct error err;

	if (!ip_prefix_parse(text, &parsed, &err))
		fail_msg("%s", err.text);
	return parsed;
}

static struct ip_address address(const char *text)
{
	return prefix(text).address;
}

static void prefixes_are_written_one_way(void **state UNUSED)
{
	static const char *const forms[][2] = {
		{"2001:0DB8:0:0:1:0:0:1", "2001:db8::1:0:0:1/128"},
		{"10.0.0.0/255.240.0.0", "10.0.0.0/12"},
		{"0.0.0.0/0", "0.0.0.0/0"},
		{"::/0", "::/0"},
	};
	static const char *const refused[] = {
		"",
		"10.1",
		"10.0.0.0/",
		"10.0.0.0/33",
		"10.0.0.0/255.0.255.0",
		"10.0.0.0/264",
		"10.0.0.128/24",
		"::/129",
		"::ffff:10.0.0.1",
		"fe80::1%eth0",
		"010.0.0.1",
	};
	struct ip_prefix parsed;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		assert_string_equal(ip_prefix_text(prefix(forms[i][0])).text, forms[i][1]);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_false(ip_prefix_parse(refused[i], &parsed, &err));
}

static void a_prefix_has_only_its_own_family(void **state UNUSED)
{
	assert_true(ip_prefix_contains(prefix("172.16.0.0/12"), address("172.31.255.255")));
	assert_false(ip_prefix_contains(prefix("172.16.0.0/12"), address("172.32.0.0")));
	assert_true(ip_prefix_contains(prefix("fc00::/7"), address("fdff::1")));
	assert_false(ip_prefix_contains(prefix("::/0"), address("10.0.0.1")));
	assert_false(ip_prefix_contains(prefix("0.0.0.0/0"), address("fd00::1")));
}

static void hosts_of_a_subnet(void **state UNUSED)
{
	assert_false(ip_prefix_has_host(prefix("10.0.0.4/30"), address("10.0.0.4")));
	assert_true(ip_prefix_has_host(prefix("10.0.0.4/30"), address("10.0.0.6")));
	assert_false(ip_prefix_has_host(prefix("10.0.0.4/30"), address("10.0.0.7")));
	assert_true(ip_prefix_has_host(prefix("10.0.0.4/31"), address("10.0.0.4")));
	assert_true(ip_prefix_has_host(prefix("fd00::/120"), address("fd00::ff")));
	assert_string_equal(ip_text(ip_add(address("fd00::ffff:ffff"), 2)).text, "fd00::1:0:1");
	assert_string_equal(ip_text(ip_add(address("10.0.0.255"), 257)).text, "10.0.2.0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prefixes_are_written_one_way),
		cmocka_unit_test(a_prefix_has_only_its_own_family),
		cmocka_unit_test(hosts_of_a_subnet),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
