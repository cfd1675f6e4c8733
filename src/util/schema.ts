import * as z from 'zod';
import { globProblem, likelySlip } from './glob.js';
import { didYouMean } from './spelling.js';

/** An object in which an unknown key is an error that suggests the right one. */
export function strict<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => `unknown key "${key}".${didYouMean(key, Object.keys(shape))}`).join(' ')
        : undefined,
  });
}

/** The schemas of a table of settings or options. */
export function shapeOf<Table extends Record<string, { schema: z.ZodType }>>(
  table: Table,
): { [Key in keyof Table]: Table[Key]['schema'] } {
  return Object.fromEntries(Object.entries(table).map(([key, { schema }]) => [key, schema])) as never;
}

export const text = z.string().min(1, 'must not be empty');
export const texts = z.array(text);
export const imagePath = z.string().regex(/^\//, 'must be an absolute path in the image');
export const imageGlob = z
  .string()
  .regex(/^(\/|\*\*)/, 'must be an absolute path in the image, or start with **')
  .refine((glob) => !globProblem(glob), { error: ({ input }) => globProblem(String(input)) });
export const ruleGlobs = z.array(
  imageGlob.refine((glob) => !likelySlip(glob), { error: ({ input }) => likelySlip(String(input)) }),
);
export const commitId = z.string().regex(/^[0-9a-fA-F]{7,64}$/, 'must be a commit id of 7 or more hex digits');
export const platform = z.string().regex(/^\w+\/\w+(\/\w+)?$/, 'must look like linux/amd64');
