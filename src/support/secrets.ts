/** Stands where a secret was. */
export const CONCEALED = "…";

/** An address from its `://` to the next space, less a quote that closes it. */
const ADDRESS = /(?<=:\/\/)\S*[^\s'"]/g;

/** Text with the credentials and the query taken out of each address in it. */
export const withoutCredentials = (text: string): string => text.replace(ADDRESS, publicPart);

/** The same for one value, whose address runs to its end even if it has spaces. */
export const valueWithoutCredentials = (value: string): string => value.replace(/(?<=:\/\/).*[^\s'"]/s, publicPart);

function publicPart(address: string): string {
  const [endOfCredentials, startOfQuery] = [address.lastIndexOf("@"), address.indexOf("?")];
  const hasQuery = startOfQuery >= 0;
  // Either a password has a ? or a query has an @, and there is no telling which part is the host.
  if (hasQuery && startOfQuery < endOfCredentials) return CONCEALED;
  const place = address.slice(endOfCredentials + 1, hasQuery ? startOfQuery : undefined);
  return `${endOfCredentials >= 0 ? `${CONCEALED}@` : ""}${place}${hasQuery ? `?${CONCEALED}` : ""}`;
}
