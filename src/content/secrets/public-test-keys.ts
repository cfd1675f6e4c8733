export const PUBLIC_TEST_KEYS = new Set<string>([]);
